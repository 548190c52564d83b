# shellcheck shell=bash
# Each shell of the rig reads this first, through BASH_ENV. Its kubectl and gcloud tell the test of each call and where
# in the script that is, and do as the test answers: a line with what to do, and then what to print.

kubectl() { ask_the_rig kubectl "$@"; }
gcloud() { ask_the_rig gcloud "$@"; }

ask_the_rig() {
	local verdict
	printf '%s\0' "$RIG_RUN" "${BASH_LINENO[*]} ${pod-}" "$#" "$@" >&9
	read -r -u 9 verdict
	case $verdict in
	run) command kubectl "${@:2}" ;;
	print) cat <&9 ;;
	*)
		[[ $verdict != run-and-fail ]] || command kubectl "${@:2}" >/dev/null 2>&1 || true
		cat <&9 >&2
		return 1
		;;
	esac
} 9<>"/dev/tcp/127.0.0.1/$RIG_PORT"
