# Every other rule is one of the first two with another output.
# The plan says what each job reads and needs.
rule read_files:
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
    params:
        title=jobs.title,
        command=jobs.command,
    message:
        "{params.title}"
    shell:
        "{params.command} --log {log:q}"


# Snakemake submits any rule that has a group, even a local one, so this one has none.
rule download_file:
    input:
        jobs.inputs,
    output:
        jobs.stored("download"),
    log:
        jobs.log("download"),
    localrule: True
    threads: jobs.threads
    resources:
        mem_mb=jobs.memory,
        runtime=jobs.runtime,
    params:
        title=jobs.title,
        command=jobs.command,
    message:
        "{params.title}"
    shell:
        "{params.command} --log {log:q}"


use rule download_file as stream_dataset with:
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
