#include "sim/reproducer/perl.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

namespace waitlab::sim {
namespace {

constexpr const char* kClientHead = R"perl(#!/usr/bin/perl
# Plays the exchange in README.txt. It speaks the protocol itself, because
# libpq cannot send every order of messages.
#
# PGHOST, PGPORT, PGUSER and PGDATABASE say where. The user must be a
# superuser who needs no password.
use strict;
use warnings FATAL => 'all';
use IO::Socket::INET;
use IO::Socket::UNIX;
use Time::HiRes qw(sleep);

)perl";

constexpr const char* kClientProtocol = R"perl(
sub message { return $_[0] . pack('N', 4 + length $_[1]) . $_[1]; }

sub take
{
	my ($session, $size) = @_;
	local $SIG{ALRM} = sub { die "the server did not answer in time\n" };
	alarm($ENV{PG_TEST_TIMEOUT_DEFAULT} // 180);
	read($session->{socket}, my $bytes, $size) == $size
	  or die "the server closed the connection\n";
	alarm 0;
	return $bytes;
}

sub reply
{
	my ($session) = @_;
	my ($type, $size) = unpack('aN', take($session, 5));
	let_it_block($session) if $type eq 'N' && $size > 1e6 && @statements;
	my $body = take($session, $size - 4);
	($session->{error}) = $body =~ /\0M([^\0]*)/ if $type eq 'E';
	$session->{pid} = unpack('N', $body) if $type eq 'K';
	die "the server wants a password\n" if $type eq 'R' && unpack('N', $body);
	die "$session->{error}\n" if $type eq 'E' && !$session->{pid};
	return ($type, $body);
}

# Returns the rows that come before the next ReadyForQuery.
sub rows
{
	my ($session) = @_;
	my @rows;
	delete $session->{error};
	while (my ($type, $body) = reply($session))
	{
		last if $type eq 'Z';
		next if $type ne 'D';
		my ($rest, @row) = substr($body, 2);
		while ($rest ne '')
		{
			my $size = unpack('l>', substr($rest, 0, 4, ''));
			push @row, $size < 0 ? '' : substr($rest, 0, $size, '');
		}
		push @rows, \@row;
	}
	return @rows;
}

sub try_sql
{
	my ($session, $sql) = @_;
	$session->{socket}->print(message('Q', "$sql\0"));
	return rows($session);
}

sub sql
{
	my @rows = try_sql(@_);
	die "$_[1]: $_[0]{error}\n" if $_[0]{error};
	return @rows;
}

sub value { return (sql(@_), [''])[0][0]; }

sub connect_to_server
{
	my $port = $ENV{PGPORT} // 5432;
	my $host = $ENV{PGHOST}
	  // (-S "/tmp/.s.PGSQL.$port" ? '/tmp' : '/var/run/postgresql');
	my $user = $ENV{PGUSER} // getpwuid($<);
	my $database = $ENV{PGDATABASE} // $user;
	my $socket =
	  $host =~ m{^/}
	  ? IO::Socket::UNIX->new(Peer => "$host/.s.PGSQL.$port")
	  : IO::Socket::INET->new(PeerHost => $host, PeerPort => $port);
	$socket or die "cannot connect to $host, port $port: $!\n";
	$socket->print(
		message('', pack('nn(Z*)*', 3, 0,
				user => $user, database => $database,
				compute_query_id => 'on', '')));
	my $session = { socket => $socket };
	rows($session);
	return $session;
}
)perl";

// What a second session does for a client.
constexpr const char* kClientHelp = R"perl(
my $rings = q{generate_series(0, current_setting('max_connections')::int + 256) n,
	pg_get_wait_event_trace(n)};

sub repeat_until
{
	my ($other, $sql, $condition, $failure) = @_;
	my $deadline = time + ($ENV{PG_TEST_TIMEOUT_DEFAULT} // 180);
	until (value($other, $condition) eq 't')
	{
		die "$failure\n" if time > $deadline;
		sql($other, $sql);
	}
}

# Reads nothing until the backend has filled its socket.
sub let_it_block
{
	my ($session) = @_;
	repeat_until(
		connect_to_server(), 'SELECT pg_sleep(0.001)',
		"SELECT wait_event = 'ClientWrite' FROM pg_stat_activity
			WHERE pid = $session->{pid}", 'the backend never waited to write');
}

# An idle backend is signalled once it is 2048 invalidations behind. The
# first of these makes it read the relation map again.
sub catch_up
{
	my ($session) = @_;
	my $other = connect_to_server();
	my $last_read = "SELECT coalesce(max(seq), -1) FROM $rings
		WHERE owner_pid = $session->{pid} AND wait_event = 'RelationMapRead'";
	my $before = value($other, $last_read);
	sql($other, 'REINDEX TABLE pg_shdescription');
	repeat_until(
		$other, 'CREATE TEMP TABLE churn (); DROP TABLE churn;' x 10,
		"SELECT ($last_read) > $before", 'the backend never caught up');
}
)perl";

constexpr const char* kClientPlay = R"perl(
my $observer = connect_to_server();
my %oid = map { $_ => value($observer, "SELECT to_regtype('$_')::oid") } qw(nap notice);
my %statement = map { $_->{name} => $_ } @statements;
my %encode = (
	query => sub {
		message('Q', join('; ', map { $statement{$_}{sql} } @_) . "\0");
	},
	parse => sub {
		my $it = $statement{ $_[1] };
		message('P', pack('Z*Z*n/N*', $_[0], $it->{sql},
				@oid{ @{ $it->{types} } }));
	},
	bind => sub {
		my ($name, $portal, @values) = @_;
		message('B', pack('Z*Z*nn(N/a*)*', $portal, $name, 0, 0 + @values, @values)
			  . pack('n', 0));
	},
	execute => sub { message('E', pack('Z*N', @_)) },
	describe => sub { message('D', pack('aZ*', @_)) },
	close => sub { message('C', pack('aZ*', @_)) },
	sync => sub { message('S', '') },
	flush => sub { message('H', '') },
	copy_data => sub { message('d', "1\n") },
	copy_done => sub { message('c', '') },
	copy_fail => sub { message('f', "as planned\0") },
	prepared => sub {
		message('P', pack('xZ*n', $_[0], 0)) . message('B', pack('x8'))
		  . message('E', pack('x5'));
	});

# Messages are one write, up to a step that is not a message.
sub play
{
	my ($session, @steps) = @_;
	my $unsent = '';
	foreach my $step (@steps)
	{
		my ($verb, @arguments) = @$step;
		if ($encode{$verb})
		{
			$unsent .= $encode{$verb}->(@arguments);
			next;
		}
		next if !$session->{socket} && $verb !~ /^(pause|reconnect)$/;
		$session->{socket}->print($unsent) if $unsent ne '' && $session->{socket};
		$unsent = '';
		close delete $session->{socket} if $verb eq 'hang_up';
		sleep $arguments[0] if $verb eq 'pause';
		catch_up($session) if $verb eq 'catch_up';
		%$session = %{ connect_to_server() } if $verb eq 'reconnect';
		try_sql($session, @arguments) if $verb eq 'sql';
		rows($session) if $verb eq 'await_ready';
		print "error: $session->{error}\n"
		  if $session->{error} && $verb =~ /^(sql|await_ready)$/;
		foreach my $wanted ($verb eq 'await' ? split(//, $arguments[0]) : ())
		{
			my $type;
			($type) = reply($session) until $type && $type =~ /[123CEGIZs]/;
			$type eq $wanted
			  or die "got the reply $type for $wanted. ",
			  $session->{error} // '', "\n";
		}
	}
}

my $tracer = !@statements ? '' : value(
	$observer, q{SELECT split_part(name, '.', 1) FROM pg_settings
		WHERE name LIKE '%.capture'});
die "the database needs schema.sql and a tracing extension\n"
  if @statements && !($tracer && $oid{nap});
die "the server needs $tracer.trace_ring_size = $ring_size\n"
  if $ring_size && value($observer, "SHOW $tracer.trace_ring_size") ne $ring_size;
die "the server needs wal_buffers = $wal_buffers\n"
  if $wal_buffers && value($observer, 'SHOW wal_buffers') ne $wal_buffers;

# A Parse makes pg_stat_activity show its statement's query id.
my %name_of;
my $learner = connect_to_server();
foreach my $it (@statements)
{
	play($learner, [ parse => '', $it->{name} ], ['sync'], ['pause', 0]);
	rows($learner);
	my $id = value($observer,
		"SELECT query_id FROM pg_stat_activity WHERE pid = $learner->{pid}");
	$name_of{$id} //= $it->{name} if $id && !$learner->{error};
}

my (%client_of, @children);
$| = 1;
foreach my $client (@clients)
{
	my $session = $client->{session} = connect_to_server();
	$client_of{ $session->{pid} } = $client->{name};
	next if !$tracer;
	try_sql($session, $_->{sql}) foreach grep { $_->{warm_up} } @statements;
	sql($session, "SET parallel_leader_participation = off; SET work_mem = 64;
		SET parallel_setup_cost = 0; SET $tracer.capture = trace");
}
sleep 0.02;
foreach my $client (@clients)
{
	my $child = fork() // die "cannot fork: $!\n";
	if (!$child)
	{
		$_->{session}{socket}->close foreach grep { $_ != $client } @clients;
		play($client->{session}, @{ $client->{steps} });
		exit 0;
	}
	close $client->{session}{socket};
	push @children, $child;
}
exit 2 if grep { waitpid($_, 0) && $? } @children;
my $pids = join(', ', keys %client_of);
sleep 0.01
  while value($observer, "SELECT count(*) FROM pg_stat_activity WHERE pid IN ($pids)");
)perl";

constexpr const char* kClientReport = R"perl(
# Rings outlive their backends. A ring with no Idle marker that began after
# the clients' did is a parallel worker's.
my $rule = $tracer eq 'pg_waitlab' ? q{, 'reference'} : '';
my %charged;
foreach my $row (!$tracer ? () : sql($observer, qq{
	WITH ring AS (
		SELECT n, max(owner_pid) AS pid, min(timestamp_ns) AS began,
			bool_or(wait_event = 'Idle') AS serves
		FROM $rings GROUP BY n)
	SELECT pid, bucket, query_id, wait_event, calls, total_time_us / 1000
	FROM ring, pg_wait_event_trace_by_statement(n$rule)
	WHERE pid IN ($pids) OR NOT serves
		AND began > (SELECT min(began) FROM ring WHERE pid IN ($pids))}))
{
	my ($pid, $bucket, $id, $event, $calls, $ms) = @$row;
	my $account = $bucket =~ /^</ ? $bucket : $name_of{$id} // "query $id";
	my $total = $charged{ $client_of{$pid} // 'a worker' }{$account}{ lc $event } //= {};
	$total->{calls} += $calls;
	$total->{ms} += $ms;
}

my $status = 0;
foreach my $it (@charges)
{
	my $total = $charged{ $it->{process} }{ $it->{account} }{ lc $it->{event} }
	  // { calls => 0, ms => 0 };
	my $is_shown = $total->{ms} > $it->{over_ms} && $total->{calls} > $it->{over_calls};
	$status = 1 if !$is_shown;
	printf "%s: in %s, %s is charged %.3f ms of %s. The true owner is %s.\n",
	  $is_shown ? 'wrong charge' : 'NOT SHOWN',
	  $it->{process}, $it->{account}, $total->{ms}, $it->{event}, $it->{owner};
}
foreach my $check (@checks)
{
	my @rows = sql($observer, $check);
	$status = 1 if @rows;
	print @rows ? 'FAILED' : 'holds', ": $check\n", map { "  @$_\n" } @rows;
}
print "played; no total was expected to show a wrong charge\n" if !@charges && !@checks;
exit $status;
)perl";

constexpr const char* kTapTest =
    R"perl(# Runs ../client.pl on a new cluster. ../README.txt says what it shows.

use strict;
use warnings FATAL => 'all';
use FindBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $extension = $ENV{TRACER} // @EXTENSION@;

my $node = PostgreSQL::Test::Cluster->new('main');
$node->init;
$node->append_conf('postgresql.conf',
	"shared_preload_libraries = '$extension'");
@SETTINGS@$node->start;

$node->safe_psql('postgres', qq{CREATE EXTENSION "$extension"});
$node->safe_psql('postgres', slurp_file("$FindBin::RealBin/../schema.sql"));

local $ENV{PGDATABASE} = 'postgres';
$node->command_ok([ $^X, "$FindBin::RealBin/../client.pl" ],
	'the server does as README.txt says');

$node->stop;

done_testing();
)perl";

}  // namespace

std::string perl_text(std::string_view text) {
  return '\'' + absl::StrReplaceAll(std::string(text), {{"\\", "\\\\"}, {"'", "\\'"}}) + '\'';
}

std::string perl_client(const std::string& definitions) {
  return absl::StrCat(kClientHead, definitions, kClientProtocol, kClientHelp, kClientPlay,
                      kClientReport);
}

std::string perl_tap_test(const std::string& extension, const std::string& settings,
                          bool fills_ring) {
  constexpr const char* kAppend = "$node->append_conf('postgresql.conf', ";
  std::string lines;
  if (fills_ring) absl::StrAppend(&lines, kAppend, "\"$extension.trace_ring_size = 8kB\");\n");
  if (!settings.empty()) absl::StrAppend(&lines, kAppend, perl_text(settings), ");\n");
  return absl::StrReplaceAll(kTapTest,
                             {{"@EXTENSION@", perl_text(extension)}, {"@SETTINGS@", lines}});
}

}  // namespace waitlab::sim
