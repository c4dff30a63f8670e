#!/bin/sh
# A node's first process. Usage: boot.sh NAME ADDRESS UID DISK SSHD NOMAD SOFTWARE...
set -eu
name=$1 address=$2 uid=$3 disk=$4 sshd=$5 nomad=$6
shift 6

# The root starts empty, so that the node sees only what is named here.
root=$disk/root
mount -t tmpfs -o mode=755 root "$root"
cd "$root"
mkdir -p dev/pts dev/shm home/node old opt/fleet proc run sys tmp var/lib/nomad var/tmp
chmod 1777 dev/shm tmp var/tmp

install_at() {
    mkdir -p "$root$2"
    mount --rbind "$1" "$root$2"
    mount -o remount,bind,ro "$root$2"
}

mount --bind "$disk/home" home/node
mount --bind "$disk/nomad" var/lib/nomad
install_at "$disk/setup" /opt/fleet
for folder in /bin /sbin /lib /lib64; do
    if [ -L $folder ]; then
        cp -P $folder .
    elif [ -d $folder ]; then
        install_at $folder $folder
    fi
done
for folder in /usr /etc "$@"; do install_at "$folder" "$folder"; done
for file in passwd group hosts; do mount --bind "$disk/setup/$file" etc/$file; done

for device in null zero full random urandom tty; do
    : >dev/$device
    mount --bind /dev/$device dev/$device
done
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
mount -t proc proc proc
mount -t sysfs -o ro sysfs sys

pivot_root . old
umount --lazy /old
rmdir /old

# An agent that was installed for the whole machine may hold a real login.
for agent in claude codex gemini opencode; do
    for file in /usr/bin/$agent /bin/$agent; do
        if [ -f $file ]; then mount --bind /dev/null $file; fi
    done
done

hostname "$name"
read -r _ # home has laid the cable
ip link set lo up
ip address add "$address/24" dev eth0
ip link set eth0 up

# The daemons start by setsid, as `&` would have all their children ignore SIGINT. The shell
# reaps orphans while it waits for cat, which ends when home does.
cd /home/node
exec unshare --map-user="$uid" --map-group="$uid" \
    env --ignore-environment --default-signal \
    HOME=/home/node USER=node LOGNAME=node PATH=/home/node/bin:/opt/fleet/bin:/usr/bin:/bin \
    /bin/sh -c '
        /usr/bin/setsid --fork "$1" -D -e -f /opt/fleet/sshd_config </dev/null
        /usr/bin/setsid --fork "$2" agent -config /opt/fleet/nomad.json </dev/null
        /bin/cat >/dev/null
        exit' init "$sshd" "$nomad"
