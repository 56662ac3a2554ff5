#!/usr/bin/env bash
# Usage, as root: tests/deploy/booted/run.sh PACKAGE.deb FOLDER
# Boots Debian in qemu, with no network, and runs inside.sh there: the package under a real systemd.
# The system is downloaded into FOLDER the first time. It needs the packages in packages.txt.
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
package=$(realpath "${1:?give the package and a folder}")
emulator=$(dirname "$package")/tests/cuda_emulator/lib
mkdir -p "${2:?give a folder for the system}"
cd "$2"

if [[ ! -d boot ]]; then
    rm -rf root
    debootstrap --variant=minbase --include=systemd-sysv,udev,dbus bookworm root >debootstrap.log
    # This kernel has NVMe and ext4 built in, so it needs neither modules nor an initrd.
    chroot root apt-get update -qq
    kernel=$(chroot root apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: //p')
    chroot root env -C /tmp apt-get download -qq "$kernel"
    dpkg-deb --fsys-tarfile root/tmp/linux-image-*.deb | tar -x ./boot
fi
# The system has only what the package asks for.
chroot root env DEBIAN_FRONTEND=noninteractive apt-get satisfy -qq -y --no-install-recommends \
    "$(dpkg-deb --field "$package" Depends)" "$(dpkg-deb --field "$package" Recommends)" >apt.log 2>&1

rm -rf root/opt/* root/tmp/* newer
cp "$here/inside.sh" root/opt/
cp "$package" root/opt/hone.deb
[[ ! -d $emulator ]] || cp -a "$emulator" root/opt/emulator
dpkg-deb --raw-extract "$package" newer
sed -i 's/^Version: .*/&+1/' newer/DEBIAN/control
dpkg-deb -Zgzip --build newer root/opt/newer.deb >/dev/null
cat >root/etc/systemd/system/inside.service <<'UNIT'
[Unit]
Requires=multi-user.target
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
ExecStart=/opt/inside.sh
StandardOutput=tty
TTYPath=/dev/ttyS0
UNIT

trap 'rm -f disk.img' EXIT
mke2fs -q -F -t ext4 -d root disk.img 3G >/dev/null
timeout 3600 qemu-system-x86_64 -machine q35 -cpu Nehalem -smp 2 -m 2G -nodefaults -no-reboot \
    -display none -serial stdio -kernel boot/vmlinuz-* \
    -append 'root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet panic=-1 systemd.unit=inside.service systemd.mask=serial-getty@ttyS0.service' \
    -drive file=disk.img,format=raw,if=none,id=disk,cache=unsafe -device nvme,drive=disk,serial=1 \
    </dev/null | tee console.log
grep -q '^All held' console.log
