# Sources to shards. The user's own files are read where they lie. Their content is in the job's
# key, so they are not inputs: times must not matter, and a corpus can have a million files.


rule download_file:
    """Download one file of a corpus, from a URL or a bucket."""
    output:
        folder=directory(plan.stored("download_file", "folder")),
        sha256=plan.stored("download_file", "sha256.txt"),
    log:
        plan.log("download_file"),
    localrule: True
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        local_cores=1,
        mem_mb=plan.scaled(1000),
        runtime=plan.scaled(10, per_gb=10),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule hash_files:
    """Hash corpus files for the manifest, where there is too much for planning to hash."""
    output:
        hashes=plan.stored("hash_files", "hashes.json"),
    log:
        plan.log("hash_files"),
    group:
        plan.group
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(1000),
        runtime=plan.scaled(5, per_gb=0.5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule read_files:
    """Read files into a shard. Only chat messages and token ids need the base."""
    input:
        downloads=plan.upstream("downloads"),
        base=plan.upstream("base"),
    output:
        shard=directory(plan.stored("read_files", "shard")),
    log:
        plan.log("read_files"),
    group:
        plan.group
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(1500),
        runtime=plan.scaled(2, per_gb=3),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule stream_dataset:
    """Stream one file of a Hub dataset into a shard; under a `limit`, its first files in turn."""
    input:
        base=plan.upstream("base"),
    output:
        shard=directory(plan.stored("stream_dataset", "shard")),
    log:
        plan.log("stream_dataset"),
    benchmark:
        plan.benchmark("stream_dataset")
    localrule: True
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        local_cores=1,
        mem_mb=plan.scaled(2000),
        runtime=plan.scaled(20, per_gb=20),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule find_copies:
    """Find the documents that came before, anywhere in a corpus."""
    input:
        shards=plan.upstream("shards"),
    output:
        copies=directory(plan.stored("find_copies", "copies")),
    log:
        plan.log("find_copies"),
    group:
        plan.group
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(1500),
        runtime=plan.scaled(5, per_gb=0.5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule drop_copies:
    """Write a shard again without those, and set its held-out text aside."""
    input:
        whole=plan.upstream("whole"),
        copies=plan.upstream("copies"),
    output:
        shard=directory(plan.stored("drop_copies", "shard")),
    log:
        plan.log("drop_copies"),
    group:
        plan.group
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(1500),
        runtime=plan.scaled(5, per_gb=1),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule hold_out_passages:
    """Split a small corpus anew for an entry with `evaluate`, so that enough of it stays unseen."""
    input:
        shards=plan.upstream("shards"),
    output:
        shard=directory(plan.stored("hold_out_passages", "shard")),
    log:
        plan.log("hold_out_passages"),
    group:
        plan.group
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(1500, per_gb=10000),
        runtime=plan.scaled(5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule draw_sample:
    """Draw the text that checks, figures or calibration use, less any copies of `seen` text."""
    input:
        shards=plan.upstream("shards"),
        holdout=plan.upstream("holdout"),
        seen=plan.upstream("seen"),
        front_ends=plan.upstream("front_ends"),
        speller=plan.upstream("speller"),
    output:
        sample=plan.stored("draw_sample", "sample.json"),
        evidence=plan.stored("draw_sample", "evidence.json"),
        report_part=plan.stored("draw_sample", "report_part.json"),
    log:
        plan.log("draw_sample"),
    group:
        plan.group
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(1000),
        runtime=plan.scaled(5, per_gb=0.5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command


rule read_parallel:
    """Read the same content in each language of a mix, and refuse texts of unequal length."""
    input:
        shards=plan.upstream("shards"),
    output:
        whole=plan.stored("read_parallel", "whole.json"),
        steering=plan.stored("read_parallel", "steering.json"),
        held_out=plan.stored("read_parallel", "held_out.json"),
    log:
        plan.log("read_parallel"),
    # It can stop the run, so it goes before the counting.
    priority: 1
    group:
        plan.group
    conda:
        "../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(1000),
        runtime=plan.scaled(5, per_gb=0.5),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
