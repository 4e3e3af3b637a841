rule special:
    """Add, rename or assign control tokens."""
    input:
        tokenizer=plan.upstream("tokenizer"),
    output:
        edited=directory(plan.stored("special", "tokenizer")),
        front_end=plan.stored("special", "front_end.json"),
        outcome=plan.stored("special", "outcome.json"),
    log:
        plan.log("special"),
    group:
        plan.group
    conda:
        "../../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(1500),
        runtime=plan.scaled(5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
