rule learn_sweep:
    """Do the costly part of training once, for all the sizes of a sweep."""
    input:
        tokenizer=plan.upstream("tokenizer"),
        words=plan.upstream("words"),
        phrases=plan.upstream("phrases"),
        parallel=plan.upstream("parallel"),
    output:
        learned=plan.stored("learn_sweep", "learned.json"),
    log:
        plan.log("learn_sweep"),
    benchmark:
        plan.benchmark("learn_sweep")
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


rule train:
    """Learn a new vocabulary, from scratch or with a base's pipeline."""
    input:
        tokenizer=plan.upstream("tokenizer"),
        words=plan.upstream("words"),
        phrases=plan.upstream("phrases"),
        parallel=plan.upstream("parallel"),
        learned=plan.upstream("learned"),
    output:
        edited=directory(plan.stored("train", "tokenizer")),
        front_end=plan.stored("train", "front_end.json"),
        outcome=plan.stored("train", "outcome.json"),
    log:
        plan.log("train"),
    benchmark:
        plan.benchmark("train")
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
