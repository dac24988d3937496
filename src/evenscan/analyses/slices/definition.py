"""The search for slices, as an audit sees them."""

from evenscan.analyses.slices.analysis import analyse_slices
from evenscan.analyses.slices.findings import pointer, topic
from evenscan.analyses.slices.paper import paper_tables, slice_methods
from evenscan.analyses.slices.result import Slices
from evenscan.analyses.slices.sections import slice_section, space_section
from evenscan.analyses.slices.sharing import SHARING
from evenscan.analyses.slices.space import check_projection
from evenscan.analyses.slices.traits import read_embeddings, usable_traits
from evenscan.core.analysis import Analysis

ANALYSIS = Analysis(
    name="slices",
    title="The search for slices",
    result=Slices,
    run=analyse_slices,
    parts=lambda study: [] if study.references else [analyse_slices],  # it reads their shapes
    activity="Searching for slices",
    check=check_projection,
    inputs=(read_embeddings, usable_traits),
    sections={230: slice_section, 240: space_section},
    methods={80: slice_methods},
    searches=True,
    pointer=pointer,
    topic=topic,
    paper_tables=paper_tables,
    sharing=SHARING,
)
