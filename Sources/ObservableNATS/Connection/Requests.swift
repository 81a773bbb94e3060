#if NATS
  import Foundation
  import Observable
  import Synchronization

  /// Requests that wait for the connection's thread, or for their answers.
  ///
  /// Unlike the send buffer, it keeps nothing for the next server. When one is lost, every request fails and every listener
  /// is gone. Handlers run on threads that must not block.
  final class Requests: Sendable {
    typealias Answer = @Sendable (Result<Reply, NATSError>) -> Void

    private enum Command {
      case listen(String, @Sendable (Reply) -> Void)
      case stopListening(String)
      case send(Request, number: Int?)
    }

    private struct Ledger {
      /// Why nothing can be sent.
      var obstacle: NATSError? = .offline
      var commands: [Command] = []
      var open: [Int: (subject: String, answer: Answer)] = [:]
      var count: Int = 0
      var isListening: Bool = false
      var overheard: Set<String> = []
      var wasRefusedOverhearing: Bool = false
    }

    /// `nil` when a server has been found, and why not when it has been lost.
    let outages: Emitter<NATSError?> = Emitter()
    private let prefix: String = "_INBOX.\(String(UInt64.random(in: 0 ... .max), radix: 36))."
    private let state: Mutex<Ledger> = Mutex(Ledger())
    private let alarm: Alarm

    private var answers: String { prefix + "*" }
    var wasRefusedOverhearing: Bool { state.withLock { $0.wasRefusedOverhearing } }

    init(alarm: Alarm) { self.alarm = alarm }

    /// Returns a number to forget it by. It sets no time limit.
    func ask(_ request: Request, _ answer: @escaping Answer) throws(NATSError) -> Int {
      try enqueue { state in
        if !state.isListening { state.commands.append(.listen(answers, { [weak self] in self?.receive($0) })) }
        (state.isListening, state.count) = (true, state.count + 1)
        var request = request
        request.replyTo = prefix + String(state.count)
        state.open[state.count] = (request.subject, answer)
        state.commands.append(.send(request, number: state.count))
        return state.count
      }
    }

    func forget(_ number: Int) { _ = take(number) }

    /// For a request that does no harm twice, and may have been lost. The first answer to either counts.
    func askAgain(_ request: Request, number: Int) {
      var request = request
      request.replyTo = prefix + String(number)
      try? enqueue { if $0.open[number] != nil { $0.commands.append(.send(request, number: number)) } }
    }

    /// Sends an empty message, and returns whether there was a server.
    @discardableResult
    func signal(_ subject: String) -> Bool {
      (try? enqueue { $0.commands.append(.send(Request(subject: subject), number: nil)) }) != nil
    }

    /// Returns a new subject, whose messages go to the handler.
    func listen(_ handler: @escaping @Sendable (Reply) -> Void) throws(NATSError) -> String {
      try enqueue { state in
        state.count += 1
        let subject = "\(prefix)watch.\(state.count)"
        state.commands.append(.listen(subject, handler))
        return subject
      }
    }

    /// Listens to others' messages, if there is a server and it does not listen already. A refusal is no problem.
    func overhear(_ subject: String, _ handler: @escaping @Sendable (Reply) -> Void) {
      try? enqueue { if $0.overheard.insert(subject).inserted { $0.commands.append(.listen(subject, handler)) } }
    }

    func stopListening(to subject: String) {
      try? enqueue {
        $0.overheard.remove(subject)
        $0.commands.append(.stopListening(subject))
      }
    }

    /// Fails the requests that a refused permission is about, and tells whether that has dealt with it.
    func refuse(_ error: NATSError) -> Bool {
      // The subject is in quotes, and a long one is cut short.
      let parts = error.description.split(separator: "\"", omittingEmptySubsequences: false)
      guard error.kind == .notPermitted, parts.count > 1 else { return false }
      // A watch that cannot be deleted expires.
      if parts[1].hasPrefix(Request.watchDeletion) { return true }
      let wasOptional = state.withLock { state in
        guard state.overheard.contains(String(parts[1])) else { return false }
        state.wasRefusedOverhearing = true
        return true
      }
      if wasOptional { return true }
      let refused = state.withLock { state in
        if parts[1] == answers, state.isListening {
          state.commands.append(.stopListening(answers))
          state.isListening = false
        }
        return state.open.filter {
          parts[1].hasPrefix(prefix) || (parts.count > 2 ? $1.subject == parts[1] : $1.subject.hasPrefix(parts[1]))
        }
      }
      for number in refused.keys { take(number)?(.failure(error)) }
      return !refused.isEmpty
    }

    // MARK: For the connection's thread

    /// With `nil`, there is a server.
    func setObstacle(_ obstacle: NATSError?) {
      let old = state.withLock { state in
        defer { state = Ledger(obstacle: obstacle, count: state.count) }
        return state
      }
      outages.send(obstacle)
      for request in old.open.values { request.answer(.failure(.lost)) }
    }

    /// Returns whether there was anything to write.
    func write(to client: Client) throws(NATSError) -> Bool {
      let commands = state.withLock { state in
        defer { state.commands = [] }
        return state.commands
      }
      for command in commands {
        switch command {
        case .listen(let subject, let handler):
          try client.listen(subject, handler)
        case .stopListening(let subject):
          try client.unsubscribe(subject)
        case .send(let request, let number):
          guard let failure = try client.send(request) else { continue }
          guard failure.kind == .tooLarge, let number else { throw failure }
          take(number)?(.failure(.tooLarge(request.payload.count, limit: client.largestPayload)))
        }
      }
      return !commands.isEmpty
    }

    private func enqueue<Result>(_ body: (inout Ledger) -> Result) throws(NATSError) -> Result where Result: Sendable {
      defer { alarm.ring() }
      return try state.withLock { state throws(NATSError) in
        if let obstacle = state.obstacle { throw obstacle }
        return body(&state)
      }
    }

    private func receive(_ reply: Reply) {
      Int(reply.message.subject.dropFirst(prefix.utf8.count)).flatMap(take)?(.success(reply))
    }

    private func take(_ number: Int) -> Answer? { state.withLock { $0.open.removeValue(forKey: number)?.answer } }
  }
#endif
