"""Chips, samples and scans with known truth. `rdn.simulate` writes them as real files."""

from rdn.simulation.chips import simulate_chip
from rdn.simulation.samples import simulate_samples
from rdn.simulation.scans import FAULTS, Effects, Scanner

__all__ = ["FAULTS", "Effects", "Scanner", "simulate_chip", "simulate_samples"]
