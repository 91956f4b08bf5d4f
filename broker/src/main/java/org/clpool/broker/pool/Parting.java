package org.clpool.broker.pool;

/** What the end of a holder's connection says about its process. */
public enum Parting {
  /** It is gone: it said so, or its own kernel closed the connection. */
  LEFT,
  /** Nothing: the connection was reset, or closed by a proxy. */
  CUT_OFF,
  /** Nothing, and it has had the grace period already. */
  SILENT
}
