rule evaluate_model:
    """Measure the model's task before and after, on each corpus."""
    input:
        source=plan.upstream("source"),
        base=plan.upstream("base"),
        result=plan.upstream("result"),
        model=plan.upstream("model"),
        samples=plan.upstream("samples"),
    output:
        report_part=plan.stored("evaluate_model", "report_part.json"),
    log:
        plan.log("evaluate_model"),
    benchmark:
        plan.benchmark("evaluate_model")
    conda:
        "../../envs/model.yaml"
    threads: plan.threads(4, large=8)
    resources:
        mem_mb=plan.scaled(3000, per_gb=5000),
        runtime=plan.scaled(10, per_gb=10, per_million_tokens=150),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule score_pairs:
    """Score the user's pairs with the base's model."""
    input:
        source=plan.upstream("source"),
    output:
        scored=plan.stored("score_pairs", "scored.json"),
    log:
        plan.log("score_pairs"),
    benchmark:
        plan.benchmark("score_pairs")
    conda:
        "../../envs/model.yaml"
    threads: plan.threads(4, large=8)
    resources:
        mem_mb=plan.scaled(3000, per_gb=5000),
        runtime=plan.scaled(10, per_gb=10, per_million_tokens=150),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule evaluate_pairs:
    """Score the user's pairs with the result's model, and compare."""
    input:
        model=plan.upstream("model"),
        scored=plan.upstream("scored"),
    output:
        report_part=plan.stored("evaluate_pairs", "report_part.json"),
    log:
        plan.log("evaluate_pairs"),
    benchmark:
        plan.benchmark("evaluate_pairs")
    conda:
        "../../envs/model.yaml"
    threads: plan.threads(4, large=8)
    resources:
        mem_mb=plan.scaled(3000, per_gb=5000),
        runtime=plan.scaled(10, per_gb=10, per_million_tokens=150),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
