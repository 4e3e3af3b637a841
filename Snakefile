# vocabsmith: corpus → word counts → token frequencies → steps → checks → report.

from vocabsmith.wiring import Wiring

# A config of the user's own replaces the demo; `configfile:` alone would merge the two.
is_demo = not workflow.overwrite_configfiles and "tokenizers" not in config

if is_demo:

    configfile: f"{workflow.current_basedir}/config/config.yaml"


jobs = Wiring(workflow, config, str(workflow.current_basedir) if is_demo else None)


rule all:
    input:
        jobs.target,


include: "workflow/rules/corpus.smk"
include: "workflow/rules/counting.smk"
include: "workflow/rules/steps.smk"
include: "workflow/rules/model.smk"
include: "workflow/rules/results.smk"


onstart:
    jobs.started()


onsuccess:
    jobs.ended()


onerror:
    jobs.ended(failed=True)
