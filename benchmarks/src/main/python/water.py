"""A small box of water in OpenMM, whose energy is checked against OpenMM's reference platform."""
import math

import openmm
from openmm import app, unit

field = app.ForceField("tip3p.xml")
box = app.Modeller(app.Topology(), [])
box.addSolvent(field, boxSize=openmm.Vec3(2.2, 2.2, 2.2) * unit.nanometer)
system = field.createSystem(box.topology, nonbondedMethod=app.CutoffPeriodic)


def start(platform, positions):
    integrator = openmm.VerletIntegrator(1 * unit.femtosecond)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform))
    context.setPositions(positions)
    return context, integrator


def energy(context):
    return context.getState(getEnergy=True).getPotentialEnergy() / unit.kilojoule_per_mole


device, steps = start("OpenCL", box.positions)
for _ in range(10):
    steps.step(20)
    found = energy(device)
reference, _ = start("Reference", device.getState(getPositions=True).getPositions())
assert math.isclose(found, energy(reference), rel_tol=1e-3), (found, energy(reference))
