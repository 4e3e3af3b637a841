rule write_shortlist:
    """Write the commonest ids as a draft vocabulary, check it, and measure it on held-out text."""
    input:
        original=plan.upstream("original"),
        first=plan.upstream("first"),
        result=plan.upstream("result"),
        model=plan.upstream("model"),
        frequencies=plan.upstream("frequencies"),
        samples=plan.upstream("samples"),
    output:
        shortlist=directory(plan.stored("write_shortlist", "shortlist")),
        report_part=plan.stored("write_shortlist", "report_part.json"),
    log:
        plan.log("write_shortlist"),
    conda:
        "../../envs/model.yaml"
    resources:
        mem_mb=plan.scaled(2000),
        runtime=plan.scaled(5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
