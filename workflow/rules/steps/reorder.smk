rule reorder:
    """Give the commonest tokens the smallest ids."""
    input:
        tokenizer=plan.upstream("tokenizer"),
        frequencies=plan.upstream("frequencies"),
    output:
        edited=directory(plan.stored("reorder", "tokenizer")),
        front_end=plan.stored("reorder", "front_end.json"),
        outcome=plan.stored("reorder", "outcome.json"),
        edited_frequencies=plan.stored("reorder", "frequencies.npy"),
    log:
        plan.log("reorder"),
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
