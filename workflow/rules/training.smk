# What a model is trained or sped up with: the corpus as ids, and a draft vocabulary.


rule encode_shard:
    """Encode one share of a shard with the result, each document followed by the end-of-text id."""
    input:
        shard=plan.upstream("shard"),
        result=plan.upstream("result"),
    output:
        piece=directory(plan.stored("encode_shard", "piece")),
    log:
        plan.log("encode_shard"),
    group:
        plan.group
    threads: plan.threads(1, large=8)
    resources:
        mem_mb=plan.scaled(1500),
        runtime=plan.scaled(2, per_gb=40),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --shard {input.shard:q} --result {input.result:q}"
        " --piece {output.piece:q}"


rule write_tokens:
    """Join the encoded pieces in corpus order, in each format that was asked for."""
    input:
        result=plan.upstream("result"),
        shards=plan.upstream("shards"),
        pieces=plan.upstream("pieces"),
    output:
        tokens=directory(plan.stored("write_tokens", "tokens")),
        lengths=directory(plan.stored("write_tokens", "lengths")),
    log:
        plan.log("write_tokens"),
    group:
        plan.group
    resources:
        mem_mb=plan.scaled(1500),
        runtime=plan.scaled(5, per_gb=1),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --result {input.result:q}"
        " --shards @<(printf '%s\\n' {input.shards:q}) --pieces @<(printf '%s\\n' {input.pieces:q})"
        " --tokens {output.tokens:q} --lengths {output.lengths:q}"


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
    resources:
        mem_mb=plan.scaled(2000),
        runtime=plan.scaled(5, per_gb=1),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --result {input.result:q}"
        " --shards @<(printf '%s\\n' {input.shards:q}) --tokens {input.tokens:q}"
        " --lengths {input.lengths:q} --report-part {output.report_part:q}"


rule write_shortlist:
    """Write the commonest ids as a draft vocabulary, check it, and measure it on held-out text."""
    input:
        first=plan.upstream("first"),
        result=plan.upstream("result"),
        frequencies=plan.upstream("frequencies"),
        samples=plan.upstream("samples"),
    output:
        shortlist=directory(plan.stored("write_shortlist", "shortlist")),
        report_part=plan.stored("write_shortlist", "report_part.json"),
    log:
        plan.log("write_shortlist"),
    resources:
        mem_mb=plan.scaled(2000),
        runtime=plan.scaled(5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        "{params.job.command} --log {log:q} --first {input.first:q} --result {input.result:q}"
        " --frequencies {input.frequencies:q} --samples {input.samples:q}"
        " --shortlist {output.shortlist:q} --report-part {output.report_part:q}"
