package org.clpool.agent.memory;

/**
 * What a node's operator chose about swapping.
 *
 * @param limitBytes the most RAM that all workers together use for it
 * @param forced whether all memory leaves every device after each command, which is for tests
 */
public record Swapping(long limitBytes, boolean forced) {}
