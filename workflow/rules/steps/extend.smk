rule extend:
    """Add tokens after the old ones."""
    input:
        tokenizer=plan.upstream("tokenizer"),
        words=plan.upstream("words"),
        parallel=plan.upstream("parallel"),
    output:
        edited=directory(plan.stored("extend", "tokenizer")),
        front_end=plan.stored("extend", "front_end.json"),
        outcome=plan.stored("extend", "outcome.json"),
    log:
        plan.log("extend"),
    benchmark:
        plan.benchmark("extend")
    group:
        plan.group
    conda:
        "../../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(2500, per_gb=4000),
        runtime=plan.scaled(10, per_gb=20),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
