#if NATS
  /// The servers that a connection knows, and how each has treated it. Only the connection's thread touches it.
  final class Servers {
    private struct Standing {
      let address: Address
      /// How many attempts in a row it has turned away for their credentials.
      var refusals: Int = 0
      var leftAt: ContinuousClock.Instant?
    }

    private let given: [Address]
    /// For the servers that it learns of.
    private let login: String
    private var records: [String: Standing] = [:]

    init(_ addresses: [Address], options: NATSOptions) {
      given = addresses
      login = options.user == nil && options.token == nil ? addresses.map(\.login).first { !$0.isEmpty } ?? "" : ""
      know(addresses)
    }

    /// In a random order.
    var all: [Address] { records.values.map(\.address).shuffled() }
    var haveAllRefused: Bool { records.values.allSatisfy { $0.refusals >= 2 } }

    /// Those that may be tried at once. Without this rule, servers that accept and then hang up would keep it spinning.
    func notLeft(within delay: Duration) -> [Address] {
      all.filter { records[$0.url]?.leftAt.map { $0 + delay <= .now } ?? true }
    }

    func noteAttempt(at address: Address, failure: NATSError?) {
      let refusals = failure?.kind == .unauthorized ? (records[address.url]?.refusals ?? 0) + 1 : 0
      records[address.url]?.refusals = refusals
    }

    /// Takes the server's word for who else is in its cluster. One that has just started knows nobody yet.
    func leave(_ address: Address, peers: [String]) {
      let others = peers.compactMap { address.peer($0, login: login) }
        .filter { peer in !given.contains { $0.endpoint == peer.endpoint } }
      if !peers.isEmpty { know(given + [address] + others) }
      records[address.url]?.leftAt = .now
    }

    private func know(_ addresses: [Address]) {
      records = Dictionary(addresses.map { ($0.url, records[$0.url] ?? Standing(address: $0)) }) { first, _ in first }
    }
  }
#endif
