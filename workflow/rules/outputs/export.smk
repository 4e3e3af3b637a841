# `ancestor` is the tokenizer that the result has its pipeline from.


rule export_tokenizer:
    """Write the tokenizer in a runtime's format, and check it there."""
    input:
        ancestor=plan.upstream("ancestor"),
        result=plan.upstream("result"),
        samples=plan.upstream("samples"),
    output:
        export=directory(plan.stored("export_tokenizer", "export")),
        report_part=plan.stored("export_tokenizer", "report_part.json"),
    log:
        plan.log("export_tokenizer"),
    group:
        plan.group
    conda:
        "../../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(2000),
        runtime=plan.scaled(10),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
