package org.clpool.agent.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.clpool.proto.UserException;

/** What drivers need in the sandbox: default.profile, and what administrators add to it. */
final class Profile {
  private static final Pattern NAME = Pattern.compile("[A-Za-z_][A-Za-z0-9_]*");
  private static final Pattern NAME_OR_PREFIX = Pattern.compile(NAME + "\\*?");

  /** No `env` line passes these on, however wide its prefix. */
  private static final List<String> SECRETS =
      List.of("CLPOOL_TOKEN", "CLPOOL_BROKER", "CLPOOL_JOB");

  private final List<Grant> grants = new ArrayList<>();
  private final Set<String> systemCalls = new LinkedHashSet<>();
  private final Set<String> passedVariables = new LinkedHashSet<>();
  private final Set<String> cacheVariables = new LinkedHashSet<>();

  private Profile() {}

  /** Reads the built-in profile, then each file, and each *.profile of each directory. */
  static Profile load(List<Path> additions) {
    Profile profile = new Profile();
    try (InputStream in = Profile.class.getResourceAsStream("default.profile")) {
      profile.parse("default.profile", Objects.requireNonNull(in).readAllBytes());
    } catch (IOException e) {
      throw UserException.of("cannot read the built-in sandbox profile", e);
    }
    for (Path addition : additions) {
      for (Path file :
          Files.isDirectory(addition) ? children(addition, "*.profile") : List.of(addition)) {
        try {
          profile.parse(file.toString(), Files.readAllBytes(file));
        } catch (IOException e) {
          throw UserException.of("cannot read the sandbox profile " + file, e);
        }
      }
    }
    return profile;
  }

  /** The entries of a directory that match a glob, in order; none if it cannot be read. */
  static List<Path> children(Path directory, String glob) {
    List<Path> found = new ArrayList<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(directory, glob)) {
      entries.forEach(found::add);
    } catch (IOException | DirectoryIteratorException unreadable) {
      return List.of();
    }
    found.sort(null);
    return found;
  }

  /** The grants whose paths exist now. Device nodes may appear long after the agent starts. */
  List<Grant> grants() {
    List<Grant> found = new ArrayList<>();
    for (Grant grant : grants) {
      matches(grant.path()).forEach(path -> found.add(new Grant(grant.access(), path)));
    }
    return found;
  }

  Set<String> systemCalls() {
    return systemCalls;
  }

  /** The part of the agent's environment that drivers need, with their caches in {@code cache}. */
  Map<String, String> environment(Map<String, String> agent, Path cache) {
    Map<String, String> passed = new TreeMap<>(agent);
    passed.keySet().removeIf(name -> !passes(name));
    cacheVariables.forEach(name -> passed.put(name, cache.toString()));
    return passed;
  }

  private boolean passes(String name) {
    if (SECRETS.stream().anyMatch(name.toUpperCase(Locale.ROOT)::startsWith)) {
      return false;
    }
    for (String rule : passedVariables) {
      if (rule.endsWith("*") ? name.startsWith(rule.replace("*", "")) : name.equals(rule)) {
        return true;
      }
    }
    return false;
  }

  private void parse(String origin, byte[] content) {
    Profile target = this;
    int number = 0;
    for (String raw : new String(content, UTF_8).replace("\uFEFF", "").lines().toList()) {
      number++;
      String line = raw.replaceFirst("(^|\\s)#.*", "").strip();
      if (line.isEmpty()) {
        continue;
      }
      String[] words = line.split("\\s+", 2);
      String value = words.length > 1 ? words[1] : "";
      try {
        if (words[0].equals("when")) {
          // Lines that do not apply are still checked.
          target = matches(absolute(value)).isEmpty() ? new Profile() : this;
        } else {
          target.add(words[0], value);
        }
      } catch (IllegalArgumentException e) {
        throw new UserException(origin + ":" + number + ": " + e.getMessage(), e);
      }
    }
  }

  private void add(String directive, String value) {
    switch (directive) {
      case "list" -> grants.add(new Grant(Grant.Access.LIST, absolute(value)));
      case "read" -> grants.add(new Grant(Grant.Access.READ, absolute(value)));
      case "device" -> grants.add(new Grant(Grant.Access.DEVICE, absolute(value)));
      case "write" -> grants.add(new Grant(Grant.Access.WRITE, absolute(value)));
      case "env" -> passedVariables.add(name(value, NAME_OR_PREFIX));
      case "cache" -> cacheVariables.add(name(value, NAME));
      case "syscall" -> systemCalls.add(name(value, NAME));
      default ->
          throw new IllegalArgumentException(
              "'"
                  + directive
                  + "' is none of read, list, write, device, env, cache, syscall, when");
    }
  }

  private static String name(String value, Pattern form) {
    if (!form.matcher(value).matches()) {
      throw new IllegalArgumentException("expected one name, not '" + value + "'");
    }
    return value;
  }

  private static Path absolute(String value) {
    if (!value.startsWith("/")) {
      throw new IllegalArgumentException("expected an absolute path, not '" + value + "'");
    }
    return Path.of(value).normalize();
  }

  private static List<Path> matches(Path pattern) {
    List<Path> found = List.of(Path.of("/"));
    for (Path part : pattern) {
      String glob = part.toString().replaceAll("[\\\\\\[\\]{}?]", "\\\\$0");
      List<Path> next = new ArrayList<>();
      for (Path parent : found) {
        next.addAll(glob.contains("*") ? children(parent, glob) : List.of(parent.resolve(part)));
      }
      found = next;
    }
    return found.stream().filter(Files::exists).toList();
  }
}
