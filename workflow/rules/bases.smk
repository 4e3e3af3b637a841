# Bases have no rule: they are read while planning, so that a bad one is refused at once.


rule download_model:
    """Download a model into the store, which compute nodes can see."""
    output:
        model=directory(plan.stored("download_model", "model")),
    log:
        plan.log("download_model"),
    localrule: True
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        local_cores=1,
        mem_mb=plan.scaled(1000),
        runtime=plan.scaled(10, per_gb=10),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
