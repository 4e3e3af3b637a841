# Every other rule is this one with another output: the plan says what each job reads and needs.
rule read_files:
    """Read files into Arrow shards, with a held-out part."""
    input:
        jobs.inputs,
    output:
        jobs.stored("shard"),
    log:
        jobs.log("shard"),
    group:
        jobs.group
    threads: jobs.threads
    resources:
        mem_mb=jobs.memory,
        runtime=jobs.runtime,
    shell:
        "{jobs.run} {wildcards.key} --threads {threads} --log {log:q}"


use rule read_files as download_file with:
    output:
        jobs.stored("download"),
    log:
        jobs.log("download"),
    localrule: True


use rule read_files as stream_dataset with:
    output:
        jobs.stored("stream"),
    log:
        jobs.log("stream"),
    localrule: True


use rule read_files as draw_sample with:
    output:
        jobs.stored("sample"),
    log:
        jobs.log("sample"),
