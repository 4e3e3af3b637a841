# `source` is the model of `first`, the first base, unless that lies in a folder of the user's.


rule write_gguf:
    """Give the base's GGUF file the result's vocabulary, and rows that match."""
    input:
        source=plan.upstream("source"),
        first=plan.upstream("first"),
        ancestor=plan.upstream("ancestor"),
        result=plan.upstream("result"),
        model=plan.upstream("model"),
        untuned=plan.upstream("untuned"),
    output:
        export=directory(plan.stored("write_gguf", "export")),
        report_part=plan.stored("write_gguf", "report_part.json"),
    log:
        plan.log("write_gguf"),
    benchmark:
        plan.benchmark("write_gguf")
    group:
        plan.group
    conda:
        "../../../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(2000, per_gb=500),
        runtime=plan.scaled(5, per_gb=2),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule check_gguf:
    """Compare an edited GGUF file with its source, and run it in llama.cpp."""
    input:
        source=plan.upstream("source"),
        first=plan.upstream("first"),
        ancestor=plan.upstream("ancestor"),
        result=plan.upstream("result"),
        model=plan.upstream("model"),
        written=plan.upstream("written"),
        samples=plan.upstream("samples"),
    output:
        report_part=plan.stored("check_gguf", "report_part.json"),
    log:
        plan.log("check_gguf"),
    benchmark:
        plan.benchmark("check_gguf")
    group:
        plan.group
    conda:
        "../../../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(2000, per_gb=1500),
        runtime=plan.scaled(10, per_gb=3),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
