rule convert_dataset:
    """Rewrite a tokenized dataset to the new ids, and check its text."""
    input:
        base=plan.upstream("base"),
        result=plan.upstream("result"),
        earlier=plan.upstream("earlier"),
    output:
        dataset=directory(plan.stored("convert_dataset", "dataset")),
        report_part=plan.stored("convert_dataset", "report_part.json"),
    log:
        plan.log("convert_dataset"),
    benchmark:
        plan.benchmark("convert_dataset")
    conda:
        "../../envs/vocabsmith.yaml"
    threads: plan.threads(1, large=8)
    resources:
        mem_mb=plan.scaled(2000),
        runtime=plan.scaled(5, per_gb=60),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
