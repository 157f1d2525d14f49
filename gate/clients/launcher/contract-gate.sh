#!/bin/sh
# contract-gate launcher, version 2. Written by `contracts install`.
# It runs in the project root, with the client's name as its argument. It finds the installed
# gate, so it holds no path of any one machine. It runs on every edit, so it starts no subshell.
line_end=
[ -z "$line_end" ] || eval "$(tr -d '\r' <.claude/hooks/contract-gate.sh)" # if saved with CRLF

cd -P . || exit 0
project=$PWD
set -- "$project" "$@"

# Each `contracts` command leaves a script in the git directory that starts its own interpreter.
worktree=$project
while [ -n "$worktree" ] && [ ! -e "$worktree/.git" ]; do worktree=${worktree%/*}; done
git_dir=.git
[ ! -f "$worktree/.git" ] || read -r _ git_dir <"$worktree/.git"
[ "$git_dir" != "${git_dir#/}" ] || git_dir=$worktree/$git_dir
[ ! -f "$git_dir/commondir" ] || git_dir=$git_dir/../..
# shellcheck source=/dev/null
[ ! -f "$git_dir/contracts/start.sh" ] || . "$git_dir/contracts/start.sh"

# Otherwise use `contracts` from PATH, but never a program from inside the project.
unset PYTHONPATH
directories=$PATH:$HOME/.local/bin:
while [ -n "$directories" ]; do
	directory=${directories%%:*}
	directories=${directories#*:}
	[ "$directory" != "${directory#/}" ] || continue
	[ -x "$directory/contracts" ] || continue
	real=$(cd -P "$directory" && pwd)/
	[ "$real" = "${real#"$project"/}" ] || continue
	"$directory/contracts" hook "$@"
	status=$?
	[ $status -ne 0 ] && [ $status -ne 2 ] || exit $status
done

notice="contracts is not installed, so this project's gate is OFF. Install contract-registry"
notice="$notice from its path or git URL with pipx or uv tool, then run \`contracts install\`."
echo "$notice" >&2
# Copilot CLI shows the user nothing but a line of progress.
progress=${COPILOT_PROJECT_DIR:+"\"type\": \"progress\", \"message\": \"$notice\", "}
echo "{$progress\"systemMessage\": \"$notice\"}"
exit 0
