# `source` is the base's model, unless that lies in a folder of the user's.


rule write_model:
    """Write the base's model with rows that match the result."""
    input:
        source=plan.upstream("source"),
        base=plan.upstream("base"),
        result=plan.upstream("result"),
    output:
        model=directory(plan.stored("write_model", "model")),
        report_part=plan.stored("write_model", "report_part.json"),
    log:
        plan.log("write_model"),
    benchmark:
        plan.benchmark("write_model")
    group:
        plan.group
    conda:
        "../../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(1500, per_gb=500),
        runtime=plan.scaled(5, per_gb=2),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule check_model:
    """Check that a model still is its base, apart from the vocabulary."""
    input:
        source=plan.upstream("source"),
        base=plan.upstream("base"),
        result=plan.upstream("result"),
        model=plan.upstream("model"),
        untuned=plan.upstream("untuned"),
        samples=plan.upstream("samples"),
    output:
        report_part=plan.stored("check_model", "report_part.json"),
    log:
        plan.log("check_model"),
    benchmark:
        plan.benchmark("check_model")
    conda:
        "../../envs/model.yaml"
    threads: plan.threads(4, large=8)
    resources:
        mem_mb=plan.scaled(3000, per_gb=5000),
        runtime=plan.scaled(10, per_gb=10),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
