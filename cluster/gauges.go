package cluster

import (
	"time"

	"capstan/cluster/metrics"
	"capstan/rpc/pki"
)

var (
	ready      = metrics.Gauge("capstan_ready", "1 if /readyz passes.")
	ownExpiry  = metrics.Gauge("capstan_certificate_expiry_timestamp_seconds", "When this server's certificate expires.")
	peerExpiry = metrics.Gauge("capstan_connected_certificate_expiry_timestamp_seconds", "When the first certificate of those connected with a role expires.", "role")
	connected  = metrics.Gauge("capstan_rpc_connections", "Open connections of the API and of Raft.", "role")

	isLeader     = metrics.Gauge("capstan_raft_is_leader", "1 if this replica leads, and schedules.")
	hasLeader    = metrics.Gauge("capstan_raft_has_leader", "1 if this replica leads, or is in touch with a leader.")
	raftTerm     = metrics.Gauge("capstan_raft_term", "The term that this replica is in.")
	raftVoters   = metrics.Gauge("capstan_raft_voters", "Replicas that have a vote.")
	lastIndex    = metrics.Gauge("capstan_raft_last_index", "The newest entry in this replica's log.")
	appliedIndex = metrics.Gauge("capstan_raft_applied_index", "The newest entry that this replica has applied.")
	raftLag      = metrics.Gauge("capstan_raft_lag_entries", "Entries that this replica knows to be committed, and has not applied.")

	tolerated       = metrics.Gauge("capstan_raft_tolerated_failures", "By how many the voters that answer the leader exceed a quorum.")
	followerLag     = metrics.Gauge("capstan_raft_follower_lag_entries", "Entries of the leader's log that a follower has not confirmed.", "follower")
	followerSilence = metrics.Gauge("capstan_raft_follower_silence_seconds", "Time since a follower answered the leader.", "follower")
	backlog         = metrics.Gauge("capstan_scheduler_backlog_batches", "Batches that await their commit.")
	backlogLimit    = metrics.Gauge("capstan_scheduler_backlog_limit_batches", "The backlog at which the schedule threads pause.")

	gossipMembers = metrics.Gauge("capstan_gossip_members", "Live members of the gossip pool, as this replica sees it.", "kind")
	gossipDeaths  = metrics.Counter("capstan_gossip_deaths_total", "Agents that this replica has seen die or leave.")
	gossipHealth  = metrics.Gauge("capstan_gossip_health_score", "0 if this replica's probes are answered in time, and up to 7 as it comes to doubt itself.")
)

// A follower that has been silent for this many election timeouts would be no help.
const silentTimeouts = 5

// collect reads what is not counted as it happens.
func (r *replica) collect(to metrics.Sink) {
	_, passed := verdict(r.readiness())
	ready(to, metrics.Flag(passed))
	ownExpiry(to, float64(r.Credentials.Expiry().Unix()))
	if !r.running.Load() {
		return
	}
	l, members := r.leading.Load(), r.members()
	isLeader(to, metrics.Flag(l != nil))
	hasLeader(to, metrics.Flag(r.Route().Ready()))
	raftTerm(to, float64(r.raft.CurrentTerm()))
	lastIndex(to, float64(r.raft.LastIndex()))
	appliedIndex(to, float64(r.fsm.Index()))
	raftLag(to, float64(r.lag()))
	voters := 0.0
	for _, m := range members {
		voters += metrics.Flag(m.voter)
	}
	raftVoters(to, voters)

	pool := r.gossip.Stats()
	gossipMembers(to, float64(pool.Servers), "server")
	gossipMembers(to, float64(pool.Agents), "agent")
	gossipDeaths(to, float64(pool.Deaths))
	gossipHealth(to, float64(pool.HealthScore))
	r.collectConnections(to)

	if l != nil {
		r.collectFollowers(to, members, int(voters))
		batches, limit := l.Backlog()
		backlog(to, float64(batches))
		backlogLimit(to, float64(limit))
		r.census.Collect(to, l.Peek)
	}
}

func (r *replica) collectFollowers(to metrics.Sink, members []member, voters int) {
	answering, term := 1, r.raft.CurrentTerm()
	for _, m := range members {
		if m.id == r.storage.ID {
			continue
		}
		matched, heard := r.transport.followers.of(term, m.id)
		silence := time.Since(heard)
		followerLag(to, float64(max(r.raft.LastIndex(), matched)-matched), m.name)
		followerSilence(to, silence.Seconds(), m.name)
		if m.voter && silence < silentTimeouts*r.ElectionTimeout {
			answering++
		}
	}
	tolerated(to, float64(max(answering-(voters/2+1), 0)))
}

func (r *replica) collectConnections(to metrics.Sink) {
	counts, expiries := r.transport.stream.open.byRole()
	for _, role := range []pki.Role{pki.Server, pki.Agent, pki.Admin, pki.User} {
		if connected(to, float64(counts[role]), string(role)); counts[role] > 0 {
			peerExpiry(to, float64(expiries[role].Unix()), string(role))
		}
	}
}
