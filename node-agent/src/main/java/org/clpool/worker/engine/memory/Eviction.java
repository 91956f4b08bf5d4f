package org.clpool.worker.engine.memory;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.engine.memory.Seat.Place;
import org.clpool.worker.os.Threads;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Swaps out what the supervisor says is due, on a thread of its own. */
final class Eviction {
  private static final Logger LOG = LoggerFactory.getLogger(Eviction.class);

  private static final int LAST_RANK = 3;

  private final Residence residence;

  // Guarded by the residence.
  private final List<Memory> chosen = new ArrayList<>();
  private boolean running;

  Eviction(Residence residence) {
    this.residence = residence;
  }

  /** The caller holds the residence's lock. */
  void startIfDue() {
    if (!running && residence.room.owedBytes() > 0) {
      running = true;
      Threads.run(this::run);
    }
  }

  private void run() {
    for (List<Memory> piece = nextPiece(); !piece.isEmpty(); piece = nextPiece()) {
      piece.forEach(this::swapOut);
      synchronized (residence) {
        residence.room.report();
      }
      piece.forEach(Memory::release);
    }
  }

  /** Waits for objects that no command is using, and retains them. None when nothing is due. */
  private List<Memory> nextPiece() {
    Room room = residence.room;
    List<Memory> piece = new ArrayList<>();
    synchronized (residence) {
      for (choose(); room.owedBytes() > 0; choose()) {
        long bytes = 0;
        for (Memory root : chosen) {
          if (root.seat.pins == 0 && bytes < Residence.PIECE_BYTES && root.tryRetain()) {
            root.seat.place = Place.MOVING;
            residence.movable.remove(root);
            piece.add(root);
            bytes += root.bytes();
          }
        }
        if (!piece.isEmpty()) {
          room.state.setLeavingBytes(bytes);
          room.report();
          return piece;
        }
        Threads.await(residence);
      }
      running = false;
      return piece;
    }
  }

  /** Marks as leaving enough to cover what is due, so that no further command pins it. */
  private void choose() {
    chosen.forEach(root -> root.seat.leaving = false);
    chosen.clear();
    long owed = residence.room.owedBytes();
    // A demand may be for one small object among very many, so this looks no further than it must.
    for (int rank = 0; rank <= LAST_RANK; rank++) {
      for (Iterator<Memory> roots = residence.movable.iterator(); owed > 0 && roots.hasNext(); ) {
        Memory root = roots.next();
        if (rank(root.seat) == rank) {
          root.seat.leaving = true;
          chosen.add(root);
          owed -= root.bytes();
        }
      }
    }
    residence.notifyAll();
  }

  /** The lowest goes first. */
  private static int rank(Seat seat) {
    return (seat.wanted ? 2 : 0) + (seat.pins > 0 ? 1 : 0);
  }

  private void swapOut(Memory root) {
    long start = System.nanoTime();
    boolean gone = false;
    try {
      root.swapOut();
      gone = true;
    } catch (ClException e) {
      LOG.warn("Could not swap out {} bytes, which stay on the card: {}", root.bytes(), e.reason());
    }
    Room room = residence.room;
    synchronized (residence) {
      room.state.setLeavingBytes(room.state.getLeavingBytes() - root.bytes());
      if (gone) {
        root.seat.place = Place.RAM;
        room.giveBack(root.bytes());
        room.state
            .setSwappedBytes(room.state.getSwappedBytes() + root.bytes())
            .setOutBytes(room.state.getOutBytes() + root.bytes())
            .setCopyNs(room.state.getCopyNs() + System.nanoTime() - start);
      } else {
        residence.arrived(root);
        room.state.setStuck(true);
      }
    }
  }
}
