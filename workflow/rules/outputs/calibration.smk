rule calibrate_model:
    """Tune a model's new rows, or all of it, and keep the outcome if it scores better."""
    input:
        source=plan.upstream("source"),
        base=plan.upstream("base"),
        result=plan.upstream("result"),
        model=plan.upstream("model"),
        training_samples=plan.upstream("training_samples"),
        samples=plan.upstream("samples"),
    output:
        calibrated=directory(plan.stored("calibrate_model", "calibrated")),
        report_part=plan.stored("calibrate_model", "report_part.json"),
    log:
        plan.log("calibrate_model"),
    benchmark:
        plan.benchmark("calibrate_model")
    conda:
        "../../envs/model.yaml"
    threads: 8
    resources:
        mem_mb=plan.scaled(4000, per_gb=8000),
        runtime=plan.scaled(30, per_gb=10, per_million_tokens=3000),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
