package org.clpool.worker.engine.source;

/**
 * What follows from all that one kernel can reach.
 *
 * @param hasLoops whether a work-item's time may grow without a bound
 * @param mayWait whether a work-group may wait for another
 * @param asksRange whether it asks for numbers that an offset alone does not put right
 * @param rehearses whether its sliced form can be launched without effect. A return before a
 *     barrier changes how some drivers compile the rest, so a kernel with barriers gets none
 * @param usesVariables whether it may use a variable that outlasts a launch
 * @param usesSubGroups whether it can tell its sub-groups, whose size a compiler picks
 * @param usesFloats whether it may compute with floating-point numbers
 * @param isLoose whether a pragma lets the compiler reorder its arithmetic
 * @param tellsBuilds whether it asks for a time, a file name or a signature that another build
 *     changes
 */
public record Traits(
    boolean hasLoops,
    boolean mayWait,
    boolean asksRange,
    boolean rehearses,
    boolean usesVariables,
    boolean usesSubGroups,
    boolean usesFloats,
    boolean isLoose,
    boolean tellsBuilds) {}
