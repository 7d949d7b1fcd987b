package lab;

import com.sun.net.httpserver.HttpServer;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;

/** The least that an operator on the Java Operator SDK can be. It has no metrics and no election. */
public class WidgetOperator implements Reconciler<WidgetOperator.Widget> {
  @Group("java.example.test")
  @Version("v1")
  public static class Widget extends CustomResource<Map<String, Object>, Map<String, Object>>
      implements Namespaced {}

  @Override
  public UpdateControl<Widget> reconcile(Widget widget, Context<Widget> context) {
    widget.setStatus(Map.of("observedGeneration", widget.getMetadata().getGeneration()));
    return UpdateControl.patchStatus(widget);
  }

  public static void main(String[] arguments) throws IOException {
    var probes = HttpServer.create(new InetSocketAddress(System.getenv("POD_IP"), 8081), 0);
    probes.createContext("/", exchange -> {
      exchange.sendResponseHeaders(200, -1);
      exchange.close();
    });
    probes.start();
    var operator = new Operator(settings -> settings
        .withStopOnInformerErrorDuringStartup(false)
        .withUseSSAToPatchPrimaryResource(false));
    operator.register(new WidgetOperator(), settings -> settings.settingNamespace(System.getenv("POD_NAMESPACE")));
    operator.start();
  }
}
