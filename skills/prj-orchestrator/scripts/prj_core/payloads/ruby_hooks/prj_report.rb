# Reports each test as a line of JSON. It requires nothing, since Bundler has yet to choose the gems' versions.
module PrjReport
  FOLDER = ENV["PRJ_HOOKS"]

  def self.write(*row)
    texts = row.map { |each| each.to_s.dup.force_encoding("UTF-8").scrub.gsub(/["\\\x00-\x1f]/) { |char| format("\\u%04x", char.ord) } }
    IO.write("#{FOLDER}/reports/#{Process.pid}.ruby.jsonl", %(["#{texts.join('", "')}"]\n), mode: "a")
  rescue SystemCallError
    nil
  end

  module Examples
    def example_finished(example)
      result = example.execution_result
      name = "#{example.metadata[:rerun_file_path].sub(%r{\A\./}, "")} > #{example.full_description}"
      PrjReport.write(name, result.status == :pending ? "skipped" : result.status, result.exception || result.pending_message)
      super
    end
  end

  module Results
    def record(result)
      status = result.skipped? ? "skipped" : result.passed? ? "passed" : "failed"
      PrjReport.write("#{result.respond_to?(:klass) ? result.klass : result.class} > #{result.name}", status, result.failure&.message)
      super
    end
  end

  module Cases
    def run(result)
      known = result.faults.size
      super
      fault = result.faults.drop(known).find { |each| each.label != "Notification" }
      status = fault.nil? ? "passed" : %w[Omission Pending].include?(fault.label) ? "skipped" : "failed"
      PrjReport.write("#{self.class} > #{local_name}", status, fault&.message)
    end
  end

  HOOKS = { "RSpec::Core::Reporter" => Examples, "Minitest::CompositeReporter" => Results, "Test::Unit::TestCase" => Cases }
  NAME = Module.instance_method(:name)
  HOOKS.each { |name, hook| Object.const_get(name).prepend(hook) if Object.const_defined?(name) } # loaded by `ruby -r`
  TracePoint.new(:end) do |point|
    hook = HOOKS.delete(NAME.bind(point.self).call)
    point.self.prepend(hook) if hook
  end.enable
end
