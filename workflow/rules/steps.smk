use rule read_files as learn_sweep with:
    output:
        jobs.stored("learn"),
    log:
        jobs.log("learn"),


use rule read_files as train with:
    output:
        jobs.stored("train"),
    log:
        jobs.log("train"),


use rule read_files as subset with:
    output:
        jobs.stored("subset"),
    log:
        jobs.log("subset"),


use rule read_files as reorder with:
    output:
        jobs.stored("reorder"),
    log:
        jobs.log("reorder"),


use rule read_files as extend with:
    output:
        jobs.stored("extend"),
    log:
        jobs.log("extend"),
