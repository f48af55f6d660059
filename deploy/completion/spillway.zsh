#compdef spillway

local -a subcommands=(
  'run:trace live syscalls'
  'replay:analyze a .scap capture'
  'check-config:print the effective settings as YAML'
  "status:show a running agent's state"
  'top:watch a running agent, full screen'
  'set:change a setting until the next reload'
  'events:print the kept calls as they are made'
  'audit:make a key for the audit trail, read it or check it'
)
local -a analysis=(
  '--config=[settings in YAML]:file:_files'
  '--policy=[from whom to shed]:policy:{compadd fair priority container; _files -g "*.so"}'
  '--summary=[write JSON at exit]:file:_files'
)
local -a client=(
  "--connect=[the agent's address]:address:"
  "--tls-certificate=[this client's certificate]:file:_files"
  "--tls-key=[that certificate's key]:file:_files"
  "--tls-ca=[who signed the agent's certificate]:file:_files"
)
local -a checking=(
  "--public-key=[the trail's public key]:file:_files"
  '--head=[the remembered heads]:file:_files'
)
local -a specs

if ((CURRENT == 2)); then
  _arguments '--help[print help]' '--version[print the version]' '1: :{_describe command subcommands}'
  return
fi

shift words
((CURRENT--))

# What follows -- is the traced command.
local -i dashes=${words[(i)--]}
if ((dashes < CURRENT)); then
  shift $dashes words
  ((CURRENT -= dashes))
  _normal
  return
fi

case $words[1] in
run)
  specs=(
    $analysis
    "--set-point=[the agent's CPU]:millicores (50m) or a share of all CPUs (1.1%%):"
    '--shedding=[where to shed]:mode:(kernel userspace timeslice off)'
    '--listen=[where to serve metrics]:address:'
    '--grpc=[where to serve the API]:address:'
    "--host-root=[where the host's /proc is mounted]:directory:_files -/"
    '--audit=[where to keep the audit trail]:directory:_files -/'
    "--audit-key=[the trail's private key]:file:_files"
    '--user=[who runs the command]:user:_users'
    '(--cgroup --host)--pid=[trace a process and its descendants]:process:_pids'
    '(--pid --host)--cgroup=[trace a cgroup and those below it]:cgroup:_files -/'
    '(--pid --cgroup)--host[trace everything]'
  )
  ;;
replay)
  specs=(
    $analysis
    '--keep=[share of the calls to keep]:fraction:'
    '--seed=[the same seed sheds the same calls]:number:'
    '1:capture:_files'
  )
  ;;
check-config) specs=('1:settings:_files') ;;
status) specs=($client '--json[print JSON]') ;;
top) specs=($client) ;;
set) specs=($client '1:key:(set_point policy priorities log.level)' '2:value:') ;;
events) specs=($client '--json[print one JSON object a line]' '1:filter:') ;;
audit)
  if ((CURRENT == 2)); then
    subcommands=(
      'keygen:make a pair of keys'
      'show:print the records as JSON'
      'verify:check that a trail is intact'
      'challenge:ask a running agent for its signed head'
    )
    specs=('1: :{_describe command subcommands}')
  else
    shift words
    ((CURRENT--))
    case $words[1] in
    keygen) specs=('1:private key:_files') ;;
    show) specs=('1:trail:_files -/') ;;
    verify) specs=($checking '1:trail:_files -/') ;;
    challenge) specs=($client $checking) ;;
    esac
  fi
  ;;
esac
_arguments '--help[print help]' $specs
