rule adopt:
    """Take another tokenizer, and match its tokens with the base's."""
    input:
        tokenizer=plan.upstream("tokenizer"),
        adopted=plan.upstream("adopted"),
    output:
        edited=directory(plan.stored("adopt", "tokenizer")),
        front_end=plan.stored("adopt", "front_end.json"),
        outcome=plan.stored("adopt", "outcome.json"),
    log:
        plan.log("adopt"),
    group:
        plan.group
    conda:
        "../../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(2500),
        runtime=plan.scaled(5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
