use rule read_files as count_words with:
    output:
        jobs.stored("count"),
    log:
        jobs.log("count"),


use rule read_files as merge_counts with:
    output:
        jobs.stored("merge"),
    log:
        jobs.log("merge"),


use rule read_files as count_tokens with:
    output:
        jobs.stored("frequencies"),
    log:
        jobs.log("frequencies"),


use rule read_files as count_stored_ids with:
    output:
        jobs.stored("id_counts"),
    log:
        jobs.log("id_counts"),
