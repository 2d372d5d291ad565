"""The columns of ``qc.tsv``, declared once.

The limits, the report's figures, the Methods paragraph and the manual's table follow from here.
"""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Limit:
    """Where a measure starts to count toward a verdict."""

    side: Literal["below", "above"]
    value: float

    def is_passed(self, value: Any) -> Any:
        """Whether a number, or each of an array, is beyond the limit. NaN passes no limit."""
        return value < self.value if self.side == "below" else value > self.value


@dataclass(frozen=True)
class Measure:
    name: str
    meaning: str
    label: str = ""  # The report draws the measures that have one.
    limit: Limit | None = None
    phrase: str = ""  # It completes "Array quality was assessed by ...".
    # A symptom follows whatever drives the expression, such as the tissue, and causes none of it.
    # It summarizes the expression, acts on no gene, or is the size of a correction.
    is_symptom: bool = False
    plain_words: str = ""  # for a sentence, where the label will not do

    @property
    def as_suspect(self) -> str:
        """The measure's name in a sentence on what drives a study; empty if it is no suspect."""
        if self.name.startswith("relative_"):  # These repeat the plain measures.
            return ""
        words = self.plain_words or self.label.partition(" (")[0]
        return words[:1].lower() + words[1:] if words[1:2].islower() else words


_SPATIAL = "spatial artefacts"
_TABLE = (
    Measure("array", "The file's name without its endings."),
    Measure("chip_type", "The chip type in the file's header."),
    Measure("scan_date", "The date in the file's header."),
    Measure("masked_cells", "The number of cells that the scanner masked."),
    Measure("outlier_cells", "The number of cells that the scanner flagged as outliers."),
    Measure("garbled_cells", "The number of unreadable cells, which were treated as missing."),
    Measure(
        "signal_to_background",
        "How far the brightest genes (the 98th percentile of the raw probe sets) lie above "
        "`background`, as a multiple of it.",
        "Signal over background",
        Limit("below", 3),
        "signal over background",
    ),
    Measure(
        "relative_signal",
        "Its signal over background, over that of the good similar arrays.",
        "Signal against similar arrays",
        Limit("below", 0.3),
    ),
    Measure(
        "control_auc",
        "The chance that a positive control probe set is brighter than a negative one, on chips "
        "that have both.",
        "Positive against negative controls (AUC)",
        Limit("below", 0.8),
        "positive against negative controls",
        is_symptom=True,
    ),
    Measure(
        "probe_agreement",
        "The share of the variance of raw log2 intensities that the probes of a probe set have in "
        "common.",
        "Agreement of probes",
        Limit("below", 0.15),
        is_symptom=True,
    ),
    Measure("similar_arrays", "The number of other arrays that express much the same genes."),
    Measure(
        "probe_noise",
        "The robust standard deviation, in log2, of what the most similar arrays cannot predict of "
        "its raw probes within probe sets.",
        "Probe noise (log2)",
        Limit("above", 0.55),
        "probe-level noise",
    ),
    Measure(
        "relative_noise",
        "Its probe noise, over that of the good similar arrays, or over 0.2 if they have less.",
        "Noise against similar arrays",
        Limit("above", 1.5),
    ),
    Measure(
        "residual_noise",
        "The robust standard deviation of the residuals after correction.",
        "Residual noise after correction",
        is_symptom=True,
    ),
    Measure(
        "relative_noise_after",
        "Its residual noise, over that of the good similar arrays, or over 0.12 if they have less.",
        "Residual noise against similar arrays",
        Limit("above", 2.5),
    ),
    Measure(
        "blemished_share",
        "The share of cells in uneven areas, or in patches whose residuals stand off a smooth "
        "surface by 0.4. A patch has at least 2 by 2 tiles of 8 by 8 cells.",
        "Share of chip blemished",
        Limit("above", 0.01),
        _SPATIAL,
    ),
    Measure(
        "uneven_share",
        "The share of cells in areas where neighbouring residuals rise and fall together by 0.11, "
        "as under the rings of a bubble.",
    ),
    Measure(
        "scratch_length",
        "The length of the longest thin run of tiles that stand off by 0.2, over the chip's width.",
        "Scratch length (chip widths)",
        Limit("above", 0.25),
        _SPATIAL,
    ),
    Measure(
        "speckled_share",
        "The share of cells that have a residual above 2, share their tile with two more such "
        "cells, and lie in no patch or scratch.",
        "Share of probes under speckles",
        Limit("above", 0.002),
        _SPATIAL,
    ),
    Measure(
        "gradient",
        "The span in log2 of a smooth surface through the residuals, among all probes or, if it "
        "is larger there, among the brightest quarter. An array that is flatter than the median "
        "array is measured by its own probes.",
        "Gradient across the chip (log2)",
        Limit("above", 0.5),
        _SPATIAL,
    ),
    Measure(
        "three_prime_slope",
        "The change in the residuals of the brightest quarter of probe sets, per 100 bases toward "
        "the 5' end. It is negative where the RNA is more degraded.",
        "3' bias (log2 per 100 bases)",
        phrase="3' bias",
        plain_words="the 3' bias of RNA decay",
    ),
    Measure(
        "relative_slope",
        "Its 3' bias, less that of the good similar arrays.",
        "3' bias against similar arrays",
        Limit("below", -0.09),
    ),
    Measure(
        "bright_probe_agreement",
        "On chips without probe positions: how far the brightest probe sets lie above the median "
        "probe, in standard deviations of the probes within them.",
    ),
    Measure(
        "bright_probe_scatter",
        "On chips without probe positions: the standard deviation, in log2, by which the probes of "
        "the brightest probe sets depart from those of the best similar arrays, beyond noise.",
        "Scatter of bright probes (log2)",
        Limit("above", 0.25),
        "the scatter of bright probes",
    ),
    Measure(
        "saturated_share",
        "The share of probes within 10% of the scanner's ceiling, if the array reaches one.",
        "Share of probes saturated",
        Limit("above", 0.002),
        "saturation",
    ),
    *(
        Measure(f"{name}_after", f"`{name}` after all corrections.")
        for name in (
            *("blemished_share", "scratch_length", "gradient"),
            *("three_prime_slope", "relative_slope"),
        )
    ),
    Measure(
        "rle_median",
        "The median of relative log expression (RLE), which is expression less each probe set's "
        "median in the batch.",
        "RLE median",
        is_symptom=True,
    ),
    Measure(
        "rle_iqr",
        "The interquartile range of RLE.",
        "RLE interquartile range",
        phrase="relative log expression",
        is_symptom=True,
    ),
    Measure(
        "nuse_median",
        "The median of the normalized unscaled standard errors (NUSE), which are the errors over "
        "each probe set's median error. They include the array's own noise, so they spread more "
        "widely than affyPLM's.",
        "NUSE median",
        phrase="normalized standard errors",
        is_symptom=True,
    ),
    Measure("nuse_iqr", "The interquartile range of NUSE."),
    Measure(
        "damaged_share",
        "The share of perfect-match cells that were found damaged, and given no weight.",
    ),
    Measure(
        "gc_trend",
        "How expression differs from the batch's with genes' GC content, in log2 per 10 percentage "
        "points. It may be technical or biological, so it stays in; a design can adjust for it.",
        "GC trend",
        is_symptom=True,
        plain_words="the arrays' GC bias",
    ),
    Measure("median_stderr", "The median standard error of expression."),
    Measure("median_intensity", "The median of the raw perfect-match probes.", "Median intensity"),
    Measure("background", "The 2nd percentile of the raw perfect-match probes.", "Background"),
    Measure(
        "detected_share",
        "The share of probe sets with a detection p-value under 0.05.",
        "Share of probe sets detected",
        is_symptom=True,
    ),
    *(
        Measure(
            name,
            f"The hybridization control {control} in log2, at the batch's brightness.",
            f"Control {control}",
            is_symptom=True,
        )
        for name, control in {
            "bio_b": "BioB",
            "bio_c": "BioC",
            "bio_d": "BioD",
            "cre": "Cre",
        }.items()
    ),
    Measure(
        "control_rise", "`cre` less `bio_b`.", "Rise of hybridization controls", is_symptom=True
    ),
    Measure("actin_ratio", "The raw intensity of actin's 3' control probe set over its 5' one."),
    Measure("gapdh_ratio", "The same for GAPDH."),
    Measure("scaling_log2", "The factor that brought the array to the batch's brightness."),
    Measure("converged", "Whether the hybridization fit converged."),
    Measure("iterations", "The number of its iterations."),
    Measure("residual_scale", "The scale of its residuals, in log2."),
    Measure("optical_shift", "The optical offset less the reference array's, after scaling."),
    Measure("amplification_slope", "The 3' bias that was corrected, per 100 bases."),
    Measure("amplification_f", "The F statistic for whether that bias depends on sequence."),
    Measure("amplification_p", "Its p-value."),
    *(
        Measure(
            f"{name}_rms",
            f"The size of the {words} correction, in log2.",
            f"{words.capitalize()} correction",
            is_symptom=True,
        )
        for name, words in {
            "hybridization": "hybridization",
            "location": "location",
            "local_response": "local response",
            "motifs": "motif",
            "trend": "trend",
        }.items()
    ),
    Measure("expressed_sex", "The sex that the Y genes show, in `rdn run`."),
    Measure("duplicate_of", "The array that this one repeats."),
    Measure("action", "`keep`, `check` or `drop`."),
    Measure("cause", "The causes that were found, with commas between them."),
    Measure("verdict", "The same in words, and what to check."),
)
MEASURES = {measure.name: measure for measure in _TABLE}
LIMITS = {measure.name: measure.limit for measure in _TABLE if measure.limit}
