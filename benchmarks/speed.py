"""metabo_r beside its peers, on one core each and in one run, as the Markdown tables of docs/.

METABO_R_TEST_DATA names the folder of real studies.
"""

import os
import warnings

from benchmark_speed import benchmark, shapes
from forest_speed import forest, pairs
from fronts import fronts
from ion_grouping import ion_scale
from markdown import chosen_sections
from panel_speed import panel
from resources import FIRST_RUN, cores, start_up
from same_answer import large_study, settled_forests, shorter_searches
from search_quality import search
from threadpoolctl import threadpool_limits
from waits import memory, waits

if __name__ == "__main__":
    beside_peers = (forest, pairs, benchmark, shapes, search, panel)
    shortcuts = (settled_forests, shorter_searches, large_study)
    alone = (waits, fronts, cores, start_up, memory, ion_scale)
    sections = chosen_sections(__doc__, *beside_peers, *shortcuts, *alone)
    warnings.filterwarnings("ignore", module="sklearn")
    exec(FIRST_RUN)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for R and the command line
    with threadpool_limits(1):
        for section in sections:
            section()
