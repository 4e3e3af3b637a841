rule subset:
    """Keep the tokens that the corpus needs."""
    input:
        tokenizer=plan.upstream("tokenizer"),
        words=plan.upstream("words"),
        frequencies=plan.upstream("frequencies"),
        held_out_words=plan.upstream("held_out_words"),
    output:
        edited=directory(plan.stored("subset", "tokenizer")),
        front_end=plan.stored("subset", "front_end.json"),
        outcome=plan.stored("subset", "outcome.json"),
    log:
        plan.log("subset"),
    group:
        plan.group
    conda:
        "../../envs/vocabsmith.yaml"
    threads: plan.threads(1, large=8)
    resources:
        mem_mb=plan.scaled(2000, per_gb=6000),
        runtime=plan.scaled(5, per_gb=20),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
