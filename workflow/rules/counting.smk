# Shards to word counts to token frequencies.


rule count_words:
    """Count the words in one share of a shard, as a front end cuts them."""
    input:
        shard=plan.upstream("shard"),
        front_end=plan.upstream("front_end"),
    output:
        words=directory(plan.stored("count_words", "words")),
    log:
        plan.log("count_words"),
    group:
        plan.group
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(1500, per_gb=1000),
        runtime=plan.scaled(2, per_gb=30),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule merge_counts:
    """Add up word counts: of up to 32 shards, of a corpus, or of the corpora in a mix."""
    input:
        parts=plan.upstream("parts"),
    output:
        words=directory(plan.stored("merge_counts", "words")),
    log:
        plan.log("merge_counts"),
    group:
        plan.group
    conda:
        "../envs/vocabsmith.yaml"
    threads: plan.threads(1, large=8)
    resources:
        mem_mb=plan.scaled(1000, per_gb=200),
        runtime=plan.scaled(5, per_gb=5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule count_tokens:
    """Encode each distinct word once, which gives the frequency of every token."""
    input:
        tokenizer=plan.upstream("tokenizer"),
        words=plan.upstream("words"),
    output:
        frequencies=plan.stored("count_tokens", "frequencies.npy"),
    log:
        plan.log("count_tokens"),
    group:
        plan.group
    conda:
        "../envs/vocabsmith.yaml"
    threads: plan.threads(1, large=8)
    resources:
        mem_mb=plan.scaled(1500, per_gb=200),
        runtime=plan.scaled(5, per_gb=30),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule count_stored_ids:
    """Count a corpus that is the tokenizer's ids already, as it stands."""
    input:
        tokenizer=plan.upstream("tokenizer"),
        shards=plan.upstream("shards"),
    output:
        frequencies=plan.stored("count_stored_ids", "frequencies.npy"),
    log:
        plan.log("count_stored_ids"),
    group:
        plan.group
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(1000),
        runtime=plan.scaled(5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
