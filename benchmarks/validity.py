"""Error rates, bias, coverage and power, as the Markdown tables of docs/.

METABO_R_TEST_DATA names the folder of real studies, and METABO_R_RUNS the runs of a case (200).
"""

from confounding import confounded_null, confounded_power, directions, numeric_null, real_verdicts
from error_rates import discoveries, null, power, truth
from ion_grouping import ion_accuracy
from markdown import chosen_sections
from panel_validity import lung, minimal, panel_noise, recommended, recovery

if __name__ == "__main__":
    findings = (numeric_null, confounded_null, null, discoveries, power, confounded_power)
    scores = (truth, directions, real_verdicts)
    panels = (recommended, recovery, panel_noise, minimal, lung, ion_accuracy)
    for section in chosen_sections(__doc__, *findings, *scores, *panels):
        section()
