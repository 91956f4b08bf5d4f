package org.clpool.worker.engine.memory;

import java.util.ArrayList;
import java.util.List;
import org.clpool.proto.RoomAnswer;
import org.clpool.proto.RoomRequest;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.engine.memory.Seat.Place;
import org.clpool.worker.os.Threads;

/** Brings one command's memory onto the card, a piece at a time, and then pins it. */
final class Gathering implements AutoCloseable {
  enum Manner {
    /** Allocates what is new if there is room, and otherwise gives up. */
    AT_ONCE,
    WAITING,
    /** Waits too, and leaves what is new without its zeros. */
    UNZEROED
  }

  /** Each refusal makes others leave more, so only a broken driver goes on for this long. */
  private static final int MAX_REFUSALS = 100;

  private final Residence residence;
  private final Room room;
  private final List<Memory> roots;
  private final List<Memory> distinct;
  private final Manner manner;
  private final Runnable sweep;
  private int refusals;
  private boolean again;
  private boolean hasNews;

  Gathering(Residence residence, List<Memory> roots, Manner manner, Runnable sweep) {
    this.residence = residence;
    this.roots = roots;
    this.manner = manner;
    this.sweep = sweep;
    room = residence.room;
    distinct = roots.stream().distinct().toList();
    synchronized (residence) {
      distinct.forEach(root -> root.seat.wanted = true);
    }
  }

  /** Returns false only for {@link Manner#AT_ONCE}. */
  boolean run() {
    while (true) {
      List<Memory> piece;
      boolean fresh;
      synchronized (residence) {
        if (residence.pin(roots)) {
          return true;
        }
        piece = piece(Place.RAM);
        fresh = piece.isEmpty();
        piece = fresh ? piece(Place.NOWHERE) : piece;
        if (manner == Manner.AT_ONCE && (!fresh || piece.isEmpty() || again)) {
          return false;
        }
        if (piece.isEmpty()) {
          // Something is on its way out.
          Threads.await(residence);
          continue;
        }
      }
      piece.forEach(Memory::charge);
      long bytes = piece.stream().mapToLong(Memory::bytes).sum();
      RoomAnswer answer = obtain(bytes, fresh, piece.stream().anyMatch(Memory::isFixed));
      if (answer.getGrantedBytes() != 0) {
        place(piece, bytes, fresh);
      } else if (manner == Manner.AT_ONCE) {
        return false;
      } else {
        throw new ClException(
            Cl.MEM_OBJECT_ALLOCATION_FAILURE,
            "there is no room for " + bytes + " more bytes: " + answer.getRefusal());
      }
    }
  }

  /** See {@link Residence#clear}. */
  boolean clear(long bytes) {
    again = true;
    boolean granted = obtain(bytes, true, false).getGrantedBytes() != 0;
    synchronized (residence) {
      room.giveBack(granted ? bytes : 0);
    }
    return granted;
  }

  @Override
  public void close() {
    List<Memory> unborn;
    synchronized (residence) {
      distinct.forEach(root -> root.seat.wanted = false);
      unborn = distinct.stream().filter(root -> root.seat.place == Place.NOWHERE).toList();
      if (hasNews || room.hasTooMuch()) {
        room.state.setGathering(false);
        room.report();
      }
    }
    unborn.forEach(Memory::refund);
  }

  private List<Memory> piece(Place place) {
    List<Memory> piece = new ArrayList<>();
    long bytes = 0;
    for (Memory root : distinct) {
      if (root.seat.place == place
          && (piece.isEmpty() || root.bytes() <= Residence.PIECE_BYTES - bytes)) {
        piece.add(root);
        bytes += root.bytes();
      }
    }
    return piece;
  }

  private RoomAnswer obtain(long bytes, boolean fresh, boolean fixed) {
    synchronized (residence) {
      if (!again && room.take(bytes)) {
        return RoomAnswer.newBuilder().setGrantedBytes(bytes).build();
      }
    }
    sweep.run();
    synchronized (residence) {
      long all = 0;
      long present = 0;
      for (Memory root : distinct) {
        // What can never leave is counted as such.
        boolean counts = !root.isFixed() || root.seat.place != Place.CARD;
        all += counts ? root.bytes() : 0;
        present += counts && root.seat.place == Place.CARD ? root.bytes() : 0;
      }
      hasNews = true;
      room.ask(
          RoomRequest.newBuilder()
              .setBytes(bytes)
              .setFresh(fresh)
              .setFixed(fixed)
              .setCommandBytes(all)
              .setPresentBytes(present)
              .setAtOnce(manner == Manner.AT_ONCE)
              .setAgain(again));
      // The supervisor answers every request, or this process is killed.
      RoomAnswer answer = room.answer();
      for (; answer == null; answer = room.answer()) {
        Threads.await(residence);
      }
      return answer;
    }
  }

  /** Fills room that has been taken, and gives back what the driver then refuses. */
  private void place(List<Memory> piece, long bytes, boolean fresh) {
    long unplaced = bytes;
    boolean tight;
    synchronized (residence) {
      tight = room.order().getTight();
    }
    again = false;
    try {
      for (Memory root : piece) {
        long start = System.nanoTime();
        root.place(manner != Manner.UNZEROED, tight);
        unplaced -= root.bytes();
        arrived(root, fresh, System.nanoTime() - start);
      }
    } catch (ClException e) {
      if (!e.isShortage() || ++refusals == MAX_REFUSALS) {
        throw e;
      }
      again = true;
    } finally {
      synchronized (residence) {
        room.giveBack(unplaced);
      }
    }
  }

  private void arrived(Memory root, boolean fresh, long nanos) {
    synchronized (residence) {
      residence.arrived(root);
      hasNews |= !fresh || root.isFixed();
      if (!fresh) {
        room.state
            .setSwappedBytes(room.state.getSwappedBytes() - root.bytes())
            .setInBytes(room.state.getInBytes() + root.bytes())
            .setCopyNs(room.state.getCopyNs() + nanos);
      }
    }
  }
}
