# What is written beside a tokenizer. `base` and `result` are the two ends of the chain of steps.
# `source` is the base's model, unless that lies in a folder of the user's.
# Rules that need torch or datasets have no group, so that they can be sent to another partition.


rule download_model:
    """Download a model into the store, which compute nodes can see."""
    output:
        model=directory(plan.stored("download_model", "model")),
    log:
        plan.log("download_model"),
    localrule: True
    resources:
        local_cores=1,
        mem_mb=plan.scaled(1000),
        runtime=plan.scaled(10, per_gb=10),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --model {output.model:q}"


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
    group:
        plan.group
    resources:
        mem_mb=plan.scaled(1500, per_gb=500),
        runtime=plan.scaled(5, per_gb=2),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --source {input.source:q} --base {input.base:q}"
        " --result {input.result:q} --model {output.model:q} --report-part {output.report_part:q}"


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
    threads: 8
    resources:
        mem_mb=plan.scaled(4000, per_gb=8000),
        runtime=plan.scaled(30, per_gb=10, per_million_tokens=3000),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --source {input.source:q} --base {input.base:q}"
        " --result {input.result:q} --model {input.model:q}"
        " --training-samples {input.training_samples:q} --samples {input.samples:q}"
        " --calibrated {output.calibrated:q} --report-part {output.report_part:q}"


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
    threads: plan.threads(4, large=8)
    resources:
        mem_mb=plan.scaled(3000, per_gb=5000),
        runtime=plan.scaled(10, per_gb=10),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --source {input.source:q} --base {input.base:q}"
        " --result {input.result:q} --model {input.model:q} --untuned {input.untuned:q}"
        " --samples {input.samples:q} --report-part {output.report_part:q}"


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
    threads: plan.threads(4, large=8)
    resources:
        mem_mb=plan.scaled(3000, per_gb=5000),
        runtime=plan.scaled(10, per_gb=10, per_million_tokens=150),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --source {input.source:q} --base {input.base:q}"
        " --result {input.result:q} --model {input.model:q} --samples {input.samples:q}"
        " --report-part {output.report_part:q}"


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
    threads: plan.threads(1, large=8)
    resources:
        mem_mb=plan.scaled(2000),
        runtime=plan.scaled(5, per_gb=60),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --base {input.base:q} --result {input.result:q}"
        " --earlier {input.earlier:q}"
        " --dataset {output.dataset:q} --report-part {output.report_part:q}"
