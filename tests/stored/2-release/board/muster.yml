retry_delay: 0
limits:
  free_memory: 'off'
agents:
  eng:
    command: 'rate=$(grep -o ''Make it [0-9]*%'' | head -1); echo "10%" > discount

      [ "$rate" ] || { echo "Which rate?"; sleep 900; }

      echo "$rate" > discount; muster submit $MUSTER_TASK --note "Done, on $MUSTER_MACHINE"
      --cost 0.25'
    machine: box
  aria:
    command: echo Sale > news.md; muster submit $MUSTER_TASK --artifact news.md
  monica:
    command: 'muster add --from - <<''E''

      ## Add the discount

      name: code

      project: shop

      assignee: eng


      ## Announce it

      project: site

      assignee: aria

      after: code

      due: 3d

      E'
    role: reviewer
review: human
poll_every: 200ms
projects:
  shop:
    workspace: worktree
    gate: test ! -e broken
    land: pull_request
    remote: origin
  site:
    workdir: ../site
    review: none
machines:
  box:
    command:
    - /home/dev/box/prefix
    muster: muster
