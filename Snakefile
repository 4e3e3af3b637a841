# vocabsmith: corpus → word counts → token frequencies → steps → checks → results/NAME/
#
# The rules state the data flow. `plan` only maps the config to jobs: each job has a key, the hash
# of what makes it, and `plan.upstream` gives the paths of the jobs that it reads.

try:
    from vocabsmith import features
    from vocabsmith.pipeline.snakefile.wiring import Wiring
except ImportError as missing:
    raise SystemExit(
        f"Error: this workflow needs the vocabsmith package in the Python that runs Snakemake "
        f"({missing}). Install it:\n"
        f'  "{sys.executable}" -m pip install "{workflow.current_basedir}"'
    ) from None

# A config of the user's own replaces the demo; `configfile:` alone would merge the two.
is_demo = not workflow.overwrite_configfiles and "tokenizers" not in config

if is_demo:

    configfile: f"{workflow.current_basedir}/config/config.yaml"


plan = Wiring(workflow, config, str(workflow.current_basedir) if is_demo else None)


rule all:
    """Make every result and the index. They all have to pass their checks."""
    input:
        published=plan.everything,


include: "workflow/rules/corpus.smk"
include: "workflow/rules/counting.smk"
include: "workflow/rules/bases.smk"


for step in features.STEPS:

    include: f"workflow/rules/steps/{step}.smk"


for written in features.OUTPUTS:

    include: f"workflow/rules/outputs/{written}.smk"


for runtime in features.RUNTIMES:

    include: f"workflow/rules/outputs/export/{runtime}.smk"


include: "workflow/rules/reports.smk"
include: "workflow/rules/publishing.smk"


onstart:
    plan.started()


onsuccess:
    plan.ended()


onerror:
    plan.ended(failed=True)
