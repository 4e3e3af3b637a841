# `source` is the model of `first`, the first base, unless that lies in a folder of the user's.


rule export_onnx:
    """Give an encoder's ONNX file rows that match the result, and run it in onnxruntime."""
    input:
        source=plan.upstream("source"),
        first=plan.upstream("first"),
        original=plan.upstream("original"),
        ancestor=plan.upstream("ancestor"),
        result=plan.upstream("result"),
        model=plan.upstream("model"),
        samples=plan.upstream("samples"),
    output:
        export=directory(plan.stored("export_onnx", "export")),
        report_part=plan.stored("export_onnx", "report_part.json"),
    log:
        plan.log("export_onnx"),
    benchmark:
        plan.benchmark("export_onnx")
    group:
        plan.group
    conda:
        "../../../envs/vocabsmith.yaml"
    resources:
        mem_mb=plan.scaled(2000, per_gb=8000),
        runtime=plan.scaled(10, per_gb=10),
    params:
        job=plan.job,
    message:
        "{params.job.title}"
    shell:
        plan.command
