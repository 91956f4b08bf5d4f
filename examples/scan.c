/* Scans packet payloads for many signatures at once, on every OpenCL device, and checks the result.
 *
 * The signatures become one Aho-Corasick automaton. Each device gets a copy of it and a share of
 * the packets, and each work-item walks one packet. The host checks by plain comparison. Traffic
 * and signatures are made up from a seed. */
#include <getopt.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common.h"

static const char USAGE[] =
    "usage: scan [--packets N] [--signatures N] [--seed N] [--devices N]\n"
    "  --packets N     how many payloads to scan (20000)\n"
    "  --signatures N  how many byte strings to look for (1000)\n"
    "  --seed N        chooses the traffic and the signatures (1)\n"
    "  --devices N     use the first N devices (all)\n";

enum {
  SHORTEST_SIGNATURE = 4,
  LONGEST_SIGNATURE = 16,
  SHORTEST_PACKET = 40,
  LONGEST_PACKET = 1460
};

static const char SOURCE[] =
    "kernel void scan(global const uint *next, global const uint *ending, global const uchar "
    "*bytes,\n"
    "                 global const uint *starts, global uint *matches) {\n"
    "  size_t packet = get_global_id(0);\n"
    "  uint state = 0, found = 0;\n"
    "  for (uint i = starts[packet]; i < starts[packet + 1]; i++) {\n"
    "    state = next[256 * state + bytes[i - starts[0]]];\n"
    "    found += ending[state];\n"
    "  }\n"
    "  matches[packet] = found;\n"
    "}\n";

/* Byte strings laid end to end: number i runs from starts[i] to starts[i + 1]. */
typedef struct {
  size_t count;
  cl_uint *starts;
  uint8_t *bytes;
} strings;

typedef struct {
  size_t states;
  cl_uint (*next)[256];
  /* How many signatures end in each state. */
  cl_uint *ending;
} automaton;

static uint64_t random_state;

static size_t random_below(size_t bound) {
  random_state = random_state * 6364136223846793005u + 1442695040888963407u;
  return (random_state >> 33) % bound;
}

static size_t length_of(const strings *all, size_t i) {
  return all->starts[i + 1] - all->starts[i];
}

static strings random_strings(size_t count, size_t shortest, size_t longest) {
  strings made = {count, allocate(count + 1, sizeof(cl_uint)), allocate(count, longest)};
  for (size_t i = 0; i < count; i++) {
    made.starts[i + 1] = made.starts[i] + shortest + random_below(longest - shortest + 1);
  }
  for (size_t i = 0; i < made.starts[count]; i++) made.bytes[i] = (uint8_t)random_below(256);
  return made;
}

/* Hides signatures in about one packet of twenty. */
static void plant(strings *packets, const strings *signatures) {
  for (size_t n = 0; n <= packets->count / 20; n++) {
    size_t packet = random_below(packets->count), signature = random_below(signatures->count);
    size_t length = length_of(signatures, signature);
    size_t at = packets->starts[packet] + random_below(length_of(packets, packet) - length + 1);
    memcpy(packets->bytes + at, signatures->bytes + signatures->starts[signature], length);
  }
}

static automaton compile(const strings *signatures) {
  size_t most = signatures->starts[signatures->count] + 1;
  automaton it = {1, allocate(most, sizeof *it.next), allocate(most, sizeof(cl_uint))};
  for (size_t i = 0; i < signatures->count; i++) {
    cl_uint state = 0;
    for (size_t at = signatures->starts[i]; at < signatures->starts[i + 1]; at++) {
      cl_uint *edge = &it.next[state][signatures->bytes[at]];
      if (!*edge) *edge = (cl_uint)it.states++;
      state = *edge;
    }
    it.ending[state]++;
  }

  /* Breadth first, each state inherits from its fallback: the state of its longest suffix. */
  cl_uint *fallback = allocate(it.states, sizeof(cl_uint));
  cl_uint *queue = allocate(it.states, sizeof(cl_uint));
  for (size_t head = 0, tail = 1; head < tail; head++) {
    cl_uint state = queue[head];
    it.ending[state] += it.ending[fallback[state]];
    for (int byte = 0; byte < 256; byte++) {
      cl_uint child = it.next[state][byte], otherwise = state ? it.next[fallback[state]][byte] : 0;
      if (child) {
        fallback[child] = otherwise;
        queue[tail++] = child;
      } else {
        it.next[state][byte] = otherwise;
      }
    }
  }
  free(queue);
  free(fallback);
  return it;
}

static void start_scan(const device *on, const automaton *machine, const strings *packets,
                       size_t first, size_t count, cl_uint *matches) {
  cl_uint *starts = packets->starts + first;
  cl_mem buffers[] = {
      create_buffer(on, machine->states * sizeof *machine->next, machine->next),
      create_buffer(on, machine->states * sizeof(cl_uint), machine->ending),
      create_buffer(on, starts[count] - starts[0], packets->bytes + starts[0]),
      create_buffer(on, (count + 1) * sizeof(cl_uint), starts),
      create_buffer(on, count * sizeof(cl_uint), NULL),
  };
  enum { ARGUMENTS = sizeof buffers / sizeof(cl_mem) };
  for (cl_uint i = 0; i < ARGUMENTS; i++) {
    CHECK(clSetKernelArg(on->kernel, i, sizeof(cl_mem), &buffers[i]));
  }
  CHECK(clEnqueueNDRangeKernel(on->queue, on->kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
  CHECK(clEnqueueReadBuffer(on->queue, buffers[ARGUMENTS - 1], CL_FALSE, 0, count * sizeof(cl_uint),
                            matches + first, 0, NULL, NULL));
  CHECK(clFlush(on->queue));
  /* OpenCL keeps them until the commands have run. */
  for (cl_uint i = 0; i < ARGUMENTS; i++) CHECK(clReleaseMemObject(buffers[i]));
}

static void scan(const device *devices, size_t count, const automaton *machine,
                 const strings *packets, cl_uint *matches) {
  for (size_t i = 0; i < count; i++) {
    size_t first = packets->count * i / count, end = packets->count * (i + 1) / count;
    if (first < end) start_scan(&devices[i], machine, packets, first, end - first, matches);
  }
  for (size_t i = 0; i < count; i++) {
    size_t first = packets->count * i / count, end = packets->count * (i + 1) / count, flagged = 0;
    finish(&devices[i]);
    for (size_t packet = first; packet < end; packet++) flagged += matches[packet] != 0;
    printf("device %zu: %s\n  scanned %zu packets, flagged %zu\n", i, devices[i].name, end - first,
           flagged);
  }
}

/* Compares at every position the signatures that begin with the two bytes found there. */
static void verify(const strings *signatures, const strings *packets, const cl_uint *matches) {
  /* Chains of signature numbers plus one, ended by zero. */
  size_t(*chain)[256] = allocate(256, sizeof *chain);
  size_t *later = allocate(signatures->count, sizeof(size_t));
  for (size_t i = 0; i < signatures->count; i++) {
    const uint8_t *text = signatures->bytes + signatures->starts[i];
    later[i] = chain[text[0]][text[1]];
    chain[text[0]][text[1]] = i + 1;
  }

  size_t total = 0;
  for (size_t packet = 0; packet < packets->count; packet++) {
    const uint8_t *at = packets->bytes + packets->starts[packet];
    cl_uint found = 0;
    for (size_t left = length_of(packets, packet); left >= 2; left--, at++) {
      for (size_t link = chain[at[0]][at[1]]; link; link = later[link - 1]) {
        size_t length = length_of(signatures, link - 1);
        const uint8_t *text = signatures->bytes + signatures->starts[link - 1];
        found += length <= left && memcmp(at, text, length) == 0;
      }
    }
    if (matches[packet] != found) {
      fail("packet %zu has %u matches, but the device found %u", packet, found, matches[packet]);
    }
    total += found;
  }
  printf("correct: %zu matches of %zu signatures in %zu packets, as the host finds\n", total,
         signatures->count, packets->count);
  free(later);
  free(chain);
}

int main(int argc, char **argv) {
  static const struct option OPTIONS[] = {
      {"packets", required_argument, NULL, 'p'}, {"signatures", required_argument, NULL, 's'},
      {"seed", required_argument, NULL, 'r'},    {"devices", required_argument, NULL, 'd'},
      {"help", no_argument, NULL, 'h'},          {0}};
  size_t packet_count = 20000, signature_count = 1000, wanted = 0;
  random_state = 1;
  for (int option; (option = getopt_long(argc, argv, "", OPTIONS, NULL)) != -1;) {
    switch (option) {
      case 'p':
        packet_count = number("--packets", optarg, 1, 1000000);
        break;
      case 's':
        signature_count = number("--signatures", optarg, 1, 10000);
        break;
      case 'r':
        random_state = number("--seed", optarg, 0, UINT32_MAX);
        break;
      case 'd':
        wanted = number("--devices", optarg, 1, 65536);
        break;
      default:
        fputs(USAGE, option == 'h' ? stdout : stderr);
        return option == 'h' ? 0 : 2;
    }
  }
  if (optind < argc) fail("unexpected argument \"%s\"; see --help", argv[optind]);

  strings signatures = random_strings(signature_count, SHORTEST_SIGNATURE, LONGEST_SIGNATURE);
  strings packets = random_strings(packet_count, SHORTEST_PACKET, LONGEST_PACKET);
  plant(&packets, &signatures);
  automaton machine = compile(&signatures);
  cl_uint *matches = allocate(packet_count, sizeof(cl_uint));

  size_t count;
  device *devices = open_devices(wanted, SOURCE, "scan", &count);
  scan(devices, count, &machine, &packets, matches);
  close_devices(devices, count);
  verify(&signatures, &packets, matches);

  void *memory[] = {signatures.starts, signatures.bytes, packets.starts, packets.bytes,
                    machine.next,      machine.ending,   matches};
  for (size_t i = 0; i < sizeof memory / sizeof(void *); i++) free(memory[i]);
  return 0;
}
