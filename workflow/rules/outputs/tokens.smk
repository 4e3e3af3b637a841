rule encode_shard:
    """Encode one share of a shard with the result, each document followed by the end-of-text id."""
    input:
        shard=plan.upstream("shard"),
        result=plan.upstream("result"),
    output:
        encoded=directory(plan.stored("encode_shard", "encoded")),
    log:
        plan.log("encode_shard"),
    group:
        plan.group
    conda:
        "../../envs/vocabsmith.yaml"
    threads: plan.threads(1, large=8)
    resources:
        mem_mb=plan.scaled(1500),
        runtime=plan.scaled(2, per_gb=40),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule write_tokens:
    """Join the encoded shares in corpus order, in each format that was asked for."""
    input:
        result=plan.upstream("result"),
        shards=plan.upstream("shards"),
        encoded_shares=plan.upstream("encoded_shares"),
    output:
        tokens=directory(plan.stored("write_tokens", "tokens")),
        lengths=directory(plan.stored("write_tokens", "lengths")),
    log:
        plan.log("write_tokens"),
    group:
        plan.group
    conda:
        "../../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(1500),
        runtime=plan.scaled(5, per_gb=1),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule check_tokens:
    """Read the token files back, and hold them against the shards."""
    input:
        result=plan.upstream("result"),
        shards=plan.upstream("shards"),
        tokens=plan.upstream("tokens"),
        lengths=plan.upstream("lengths"),
    output:
        report_part=plan.stored("check_tokens", "report_part.json"),
    log:
        plan.log("check_tokens"),
    group:
        plan.group
    conda:
        "../../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(2000),
        runtime=plan.scaled(5, per_gb=1),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
