# A failed check is a result here. It fails the run later, when every report is published.


rule check_tokenizer:
    """Check and measure the saved files of every step, on held-out text."""
    input:
        base=plan.upstream("base"),
        original=plan.upstream("original"),
        adopted=plan.upstream("adopted"),
        edited=plan.upstream("edited"),
        outcomes=plan.upstream("outcomes"),
        words=plan.upstream("words"),
        phrases=plan.upstream("phrases"),
        frequencies=plan.upstream("frequencies"),
        parallel=plan.upstream("parallel"),
        samples=plan.upstream("samples"),
        sampled=plan.upstream("sampled"),
        evidence=plan.upstream("evidence"),
        line=plan.upstream("line"),
    output:
        report_part=plan.stored("check_tokenizer", "report_part.json"),
        illustrations=plan.stored("check_tokenizer", "illustrations.json"),
    log:
        plan.log("check_tokenizer"),
    group:
        plan.group
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(3000),
        runtime=plan.scaled(5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule measure_tokenizer:
    """Measure a result and its base on corpora that the result was not fitted to."""
    input:
        base=plan.upstream("base"),
        result=plan.upstream("result"),
        samples=plan.upstream("samples"),
    output:
        report_part=plan.stored("measure_tokenizer", "report_part.json"),
    log:
        plan.log("measure_tokenizer"),
    group:
        plan.group
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(3000),
        runtime=plan.scaled(5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule measure_parallel:
    """Count the tokens that the same content takes in each language."""
    input:
        base=plan.upstream("base"),
        result=plan.upstream("result"),
        texts=plan.upstream("texts"),
    output:
        report_part=plan.stored("measure_parallel", "report_part.json"),
    log:
        plan.log("measure_parallel"),
    group:
        plan.group
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(3000),
        runtime=plan.scaled(5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule write_report:
    """Gather what all jobs found into a result's report, manifest, tables and model card."""
    input:
        base=plan.upstream("base"),
        result=plan.upstream("result"),
        ancestor=plan.upstream("ancestor"),
        outcomes=plan.upstream("outcomes"),
        words=plan.upstream("words"),
        base_frequencies=plan.upstream("base_frequencies"),
        frequencies=plan.upstream("frequencies"),
        evidence=plan.upstream("evidence"),
        report_parts=plan.upstream("report_parts"),
        illustrations=plan.upstream("illustrations"),
        hashes=plan.upstream("hashes"),
        base_report=plan.upstream("base_report"),
    output:
        page=report(
            plan.stored("write_report", "report.html"), category="Tokenizers", labels=plan.labels
        ),
        report=plan.stored("write_report", "report.json"),
        manifest=plan.stored("write_report", "manifest.json"),
        lock=plan.stored("write_report", "lock.yaml"),
        card=plan.stored("write_report", "README.md"),
        tables=[
            plan.stored("write_report", "frequencies.arrow"),
            plan.stored("write_report", "id_map.arrow"),
            plan.stored("write_report", "reasons.arrow"),
        ],
    log:
        plan.log("write_report"),
    group:
        plan.group
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(2000),
        runtime=plan.scaled(5, per_gb=30),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule write_index:
    """Write the page and the table that set every result against every corpus."""
    input:
        reports=plan.upstream("reports"),
        manifests=plan.upstream("manifests"),
        figures=plan.upstream("figures"),
        parallel=plan.upstream("parallel"),
    output:
        page=report(
            plan.stored("write_index", "index.html"), category="Tokenizers", labels=plan.labels
        ),
        table=plan.stored("write_index", "summary.csv"),
    log:
        plan.log("write_index"),
    localrule: True
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        local_cores=1,
        mem_mb=plan.scaled(1000),
        runtime=plan.scaled(5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
