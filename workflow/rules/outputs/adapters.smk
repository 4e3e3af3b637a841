# `original` is the adapter and `source` the base's model, unless they lie in folders of the user's.


rule write_adapter:
    """Write a PEFT adapter with rows that match the result's model."""
    input:
        original=plan.upstream("original"),
        source=plan.upstream("source"),
        model=plan.upstream("model"),
        base=plan.upstream("base"),
        result=plan.upstream("result"),
    output:
        adapter=directory(plan.stored("write_adapter", "adapter")),
        report_part=plan.stored("write_adapter", "report_part.json"),
    log:
        plan.log("write_adapter"),
    benchmark:
        plan.benchmark("write_adapter")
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


rule check_adapter:
    """Check that the adapted result gives the adapted base's logits."""
    input:
        original=plan.upstream("original"),
        source=plan.upstream("source"),
        adapter=plan.upstream("adapter"),
        model=plan.upstream("model"),
        base=plan.upstream("base"),
        result=plan.upstream("result"),
        samples=plan.upstream("samples"),
    output:
        report_part=plan.stored("check_adapter", "report_part.json"),
    log:
        plan.log("check_adapter"),
    benchmark:
        plan.benchmark("check_adapter")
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
