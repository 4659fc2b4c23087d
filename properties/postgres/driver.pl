#!/usr/bin/env perl
# A client for exchanges that psql cannot send. It connects to $PGHOST with $PGOPTIONS, and takes
# one message for each argument: "Q SQL", "P NAME SQL", "B NAME", "E PORTAL" or "S". The argument
# "send" writes those before it at once and awaits their replies; "! COMMAND" runs a command.
use strict;
use warnings;
use IO::Socket::UNIX;

my $server = IO::Socket::UNIX->new(Peer => "$ENV{PGHOST}/.s.PGSQL.5432") or die "no server: $!";
my $startup = pack 'N (Z*)*', 3 << 16, user => 'postgres', options => $ENV{PGOPTIONS} // '', '';
my ($unsent, $owed_count) = (pack('N', 4 + length $startup) . $startup, 1);

sub send_and_await {
  print {$server} $unsent;
  $unsent = '';
  while ($owed_count > 0) {
    read($server, my $header, 5) == 5 or exit 1;
    my ($type, $size) = unpack 'a N', $header;
    read $server, my $body, $size - 4;
    print "$1\n" if $type eq 'E' && $body =~ /\0M([^\0]*)/;
    --$owed_count if $type eq 'Z';
  }
}

my %bodies = (
  Q => sub { pack 'Z*', shift },
  P => sub { pack 'Z* Z* n', split(/ /, shift, 2), 0 },
  B => sub { pack 'Z* Z* n n n', '', shift, 0, 0, 0 },
  E => sub { pack 'Z* N', shift, 0 },
  S => sub { '' });

send_and_await();
for (@ARGV, 'send') {
  my ($type, $rest) = split / /, $_, 2;
  if ($type eq 'send') {
    send_and_await();
  } elsif ($type eq '!') {
    system($rest) == 0 or die "$rest failed";
  } else {
    my $body = $bodies{$type}->($rest // '');
    $unsent .= $type . pack('N', 4 + length $body) . $body;
    ++$owed_count if $type =~ /[QS]/;
  }
}
