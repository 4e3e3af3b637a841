# Start SLURM in FOLDER, then run COMMAND. Only for ./run, which provides the namespaces.
set -euo pipefail

(($$ == 1)) || { echo "Start this through tests/slurm/run." >&2 && exit 1; }
trap 'exit 130' INT TERM
folder=$1
shift

hostname localhost
ip link set lo up
# With no address but 127.0.0.1, the daemons fail in getaddrinfo.
ip address add 127.0.0.2/8 dev lo

mkdir "$folder"/{bin,state,spool}
mungekey --create --keyfile "$folder/munge.key"
munged --force --key-file "$folder/munge.key" --socket "$folder/munge.socket" \
    --pid-file "$folder/munge.pid" --log-file "$folder/munge.log" --seed-file "$folder/munge.seed"

# The node claims to be a modest real one, whatever this machine is: SLURM refuses larger requests.
export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<EOF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$folder/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
MinJobAge=3600
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000
PartitionName=main Nodes=ALL Default=YES MaxTime=8:00:00
EOF

# The job-step plugin takes SLURM_CONF out of the environment.
printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v srun)" >"$folder/bin/srun"
# Each status query that brings no news adds ten seconds to the plugin's pause, so wait for news.
cat >"$folder/bin/squeue" <<EOF
#!/bin/bash
active() { $(command -v squeue) --noheader --format %i "\$@"; }
while [[ \$* == *--name* && \$SECONDS -lt 40 && \$(active --name "\${@: -1}") ]]; do sleep 0.3; done
exec $(command -v squeue) "\$@"
EOF
chmod +x "$folder"/bin/*
export PATH=$folder/bin:$PATH

slurmctld
slurmd
for _ in {1..150}; do
    if [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]]; then
        "$@"
        exit
    fi
    sleep 0.2
done
echo "SLURM did not start:" >&2
tail -n 20 "$folder"/*.log >&2
exit 1
